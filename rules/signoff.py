"""From draft to release. One check serves both the button and the enforcement."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from core.errors import Conflict, Refusal
from core.models import User, audit
from core.rights import Right, require
from evaluation.frozen import open_study
from rules.editing import refuse_if_outdated
from rules.held_out import look_at
from rules.insight.explanation import beyond_range
from rules.insight.scoring import figures_of
from rules.language.structure import looks_ahead
from rules.models import RELEASED, RuleSet, State, Status, Transition, Version
from rules.released import changed_since_study
from rules.safety_nets import dropped_nets
from rules.verdicts import opinions_on
from rules.workbench import Workbench


@dataclass(frozen=True)
class Move:
    label: str
    sources: tuple[State, ...]


# By the state that each leads to.
MOVES = {
    State.SUBMITTED: Move("Submit for approval", (State.DRAFT,)),
    State.APPROVED: Move("Approve", (State.SUBMITTED,)),
    State.DRAFT: Move("Send back to draft", (State.SUBMITTED,)),
    State.SILENT: Move("Release silently", (State.APPROVED, State.RETIRED)),
    State.LIVE: Move("Release live", (State.APPROVED, State.SILENT, State.RETIRED)),
    State.RETIRED: Move("Retire", (State.APPROVED, State.SILENT, State.LIVE)),
}
OWN_WORK = "You edited or submitted these rules, so another reviewer must approve them."


@transaction.atomic
def move(
    *, by: User, rule_set: RuleSet, to: State, reason: str = "", version: int | None = None
) -> Transition:
    """A release retires the cohort's earlier one of the same mode."""
    require(by, Right.SIGN_OFF, rule_set.cohort_id)
    if to in RELEASED:
        rule_set.cohort.lock()
    rule_set.lock()
    latest = rule_set.latest()
    refuse_if_outdated(latest, version)
    if rule_set.state not in MOVES[to].sources:
        raise Conflict(f"“{MOVES[to].label}” is not possible while the rules are {rule_set.state}.")
    if found := list(obstacles(by, latest, to)):
        raise (PermissionDenied if OWN_WORK in found else Refusal)(" ".join(found))
    if not reason.strip() and (doubts := needs_reason(latest, to)):
        raise Refusal(f"{' '.join(doubts)} Give a reason to go on all the same.")
    if to in RELEASED:
        for earlier in rule_set.cohort.rule_sets.filter(state=to):
            _enter(by, earlier.latest(), State.RETIRED, f"Replaced by {rule_set}.")
    return _enter(by, latest, to, reason.strip())


def obstacles(user: User, version: Version, to: State) -> Iterator[str]:
    rule_set, active = version.rule_set, version.active_entries
    ahead = [entry.key for entry in active if looks_ahead(entry.rule.clauses)]
    if ahead and to not in (State.DRAFT, State.RETIRED):
        yield f"Remove {_rules(ahead)}: what needs tomorrow's diary can never alert today."
    if to is State.SUBMITTED:
        if not active:
            yield "There is no rule to submit."
        if undecided := [entry.key for entry in active if entry.status is Status.PROPOSED]:
            yield f"Accept or remove {_rules(undecided)}."
        if empty := [entry.key for entry in active if not entry.rule.clauses]:
            yield f"Give {_rules(empty)} a clause, or remove it."
        table = open_study(rule_set.study).table
        if impossible := [entry.key for entry in active if beyond_range(entry.rule, table)]:
            yield f"Mend {_rules(impossible)}: a threshold lies outside the plausible range."
        if not look_at(version):
            yield "Check these rules on the held-out patients."
    if to is State.APPROVED and user.pk in authors(rule_set):
        yield OWN_WORK
    if to in (State.SUBMITTED, State.APPROVED):
        opinions = opinions_on(rule_set)
        if disputed := [each.entry.key for each in opinions if each.disagree]:
            yield f"Settle the reviewers' disagreement on {_rules(disputed)}."
        if opposed := [
            each.entry.key for each in opinions if each.objected_to and not each.disagree
        ]:
            yield f"The last verdict on {_rules(opposed)} objects. Remove it, or judge it again."
    if to in RELEASED and (changed := changed_since_study(version)):
        yield (
            f"Since the study, the range, unit or group of {', '.join(changed)} has changed, so "
            "the rules would not fire as reviewed. Review them in a new study."
        )


def needs_reason(version: Version, to: State) -> list[str]:
    """Why this step takes a written reason, if it does."""
    bench, doubts = Workbench(version.rule_set.study), []
    if to is State.SUBMITTED:
        look, development = look_at(version), figures_of(bench.scorer, version.active)
        if look and not look.figures.patients:
            doubts.append("No patient was held out to check these rules.")
        for whose, figures in [("held-out", look and look.figures), ("development", development)]:
            if figures and figures.loses:
                rival = "never" if figures.cost > figures.never_alert_cost else "always"
                doubts.append(f"On {whose} patients these rules cost more than {rival} alerting.")
    if to in (State.SUBMITTED, State.LIVE):
        doubts += [
            f"They lack or soften what the live rules have. {bench.speaker.rule(net)}"
            for net in dropped_nets(version)
        ]
    return doubts


def authors(rule_set: RuleSet) -> set[int | None]:
    """Who edited or submitted the rules, also in the unapproved sets that they came from."""
    submissions = transitions_of(rule_set).filter(state=State.SUBMITTED)
    found: set[int | None] = {*rule_set.versions.filter(is_edit=True).values_list("by", flat=True)}
    found |= {*submissions.values_list("by", flat=True)}
    if rule_set.parent and not rule_set.parent.was_approved(before=rule_set.at):
        found |= authors(rule_set.parent)
    return found


def transitions_of(rule_set: RuleSet) -> QuerySet[Transition]:
    return Transition.objects.filter(version__rule_set=rule_set).select_related("by", "version")


def _enter(by: User, version: Version, state: State, reason: str) -> Transition:
    rule_set = version.rule_set
    rule_set.state = state
    rule_set.save(update_fields=["state"])
    audit(
        by,
        "changed the state of",
        rule_set,
        rule_set.cohort_id,
        state=state,
        version=version.number,
    )
    return version.transitions.create(by=by, state=state, reason=reason)


def _rules(keys: list[int]) -> str:
    return f"rule{'s' * (len(keys) > 1)} {', '.join(map(str, keys))}"
