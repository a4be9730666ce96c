"""Which rules outlast learning, and which safety nets a new release would drop."""

from collections.abc import Iterable
from dataclasses import replace

from core.errors import Refusal
from evaluation.models import Study
from rules.editing import checked
from rules.language.structure import Consequence, Level, Rule, looks_ahead
from rules.models import RELEASED, Entry, RuleSet, State, Status, Version


def rules_to_keep(study: Study, keep: RuleSet | None) -> list[tuple[Rule, Status]]:
    """The accepted rules of `keep`, and every safety net that it has not removed.

    Nets come from the cohort's releases too, and from the study's set that last had one saved.
    Those are only proposed: whoever accepts one answers for it. A rule that needs tomorrow's
    diary is left behind.
    """
    own = list(keep.latest().entries.values()) if keep else []
    kept = [e for e in own if e.status is Status.ACCEPTED or (e.is_active and e.rule.safety_net)]
    kept = [entry for entry in kept if not looks_ahead(entry.rule.clauses)]
    with_nets = Version.objects.filter(rule_set__study=study, rules__icontains="safety_net if ")
    drafted = _nets(version.rule_set for version in with_nets.order_by("-pk")[:1])
    released = _nets(study.cohort.rule_sets.filter(state__in=RELEASED))
    judged = {entry.rule.clauses for entry in own if entry.rule.safety_net}
    for net in (*released, *(replace(entry, status=Status.PROPOSED) for entry in drafted)):
        if net.rule.clauses not in judged:
            judged.add(net.rule.clauses)
            kept.append(net)
    try:
        return [(checked(entry.rule, study), entry.status) for entry in kept]
    except Refusal as refusal:
        raise Refusal(
            f"A released safety net does not fit this study, so learn in a new one. {refusal}"
        ) from None


def dropped_nets(version: Version) -> list[Rule]:
    """The safety nets of the live release that these rules lack, or may answer more mildly."""
    live = _nets(version.rule_set.cohort.rule_sets.filter(state=State.LIVE))
    return [
        net.rule
        for net in live
        if not any(
            rule.clauses == net.rule.clauses and _is_as_firm(rule.consequence, net.rule.consequence)
            for rule in version.active
        )
    ]


def _is_as_firm(new: Consequence, old: Consequence) -> bool:
    """With no deadline the level's usual one holds, which a named one may exceed."""
    in_time = new.deadline <= old.deadline if new.deadline and old.deadline else None
    if not (in_time or new.deadline == old.deadline):
        return False
    if test := old.measurement:
        return new.measurement == test or new.level.urgency >= max(
            test.then.urgency, Level.CALL.urgency
        )
    return new.level.urgency >= old.level.urgency


def _nets(rule_sets: Iterable[RuleSet]) -> list[Entry]:
    entries = (entry for rule_set in rule_sets for entry in rule_set.latest().active_entries)
    return [entry for entry in entries if entry.rule.safety_net]
