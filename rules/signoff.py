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
from rules.insight.scoring import figures_of
from rules.models import RELEASED, RuleSet, State, Status, Transition, Version
from rules.released import changed_since_study
from rules.verdicts import opinions_on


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
    if to is State.SUBMITTED and not reason.strip() and (doubt := needs_reason(latest)):
        raise Refusal(f"{doubt} Give a reason to submit them all the same.")
    if to in RELEASED:
        for earlier in rule_set.cohort.rule_sets.filter(state=to):
            _enter(by, earlier.latest(), State.RETIRED, f"Replaced by {rule_set}.")
    return _enter(by, latest, to, reason.strip())


def obstacles(user: User, version: Version, to: State) -> Iterator[str]:
    rule_set, active = version.rule_set, [e for e in version.entries.values() if e.is_active]
    if to is State.SUBMITTED:
        if not active:
            yield "There is no rule to submit."
        if undecided := [entry.key for entry in active if entry.status is Status.PROPOSED]:
            yield f"Accept or remove {_rules(undecided)}."
        if empty := [entry.key for entry in active if not entry.rule.clauses]:
            yield f"Give {_rules(empty)} a clause, or remove it."
        if not look_at(version):
            yield "Check these rules on the held-out patients."
    if to is State.APPROVED and user.pk in authors(rule_set):
        yield OWN_WORK
    if to in (State.SUBMITTED, State.APPROVED):
        disputed = [each.entry.key for each in opinions_on(rule_set) if each.disagree]
        if disputed:
            yield f"Settle the reviewers' disagreement on {_rules(disputed)}."
    if to in RELEASED and (changed := changed_since_study(version)):
        yield (
            f"Since the study, the range, unit or group of {', '.join(changed)} has changed, so "
            "the rules would not fire as reviewed. Review them in a new study."
        )


def needs_reason(version: Version) -> str:
    """Why submitting takes a written reason, if it does."""
    look = look_at(version)
    if look and not look.figures.patients:
        return "No patient was held out to check these rules."
    if look and look.figures.cost > look.figures.never_alert_cost:
        return "On held-out patients these rules cost more than never alerting."
    figures = figures_of(open_study(version.rule_set.study).development, version.active)
    if figures.cost > figures.never_alert_cost:
        return "On development patients these rules cost more than never alerting."
    return ""


def authors(rule_set: RuleSet) -> set[int | None]:
    """Who edited or submitted the rules, also in the unapproved sets that they came from."""
    submissions = transitions_of(rule_set).filter(state=State.SUBMITTED)
    found: set[int | None] = {*rule_set.versions.filter(is_edit=True).values_list("by", flat=True)}
    found |= {*submissions.values_list("by", flat=True)}
    parent = rule_set.parent
    if (
        parent
        and not transitions_of(parent).filter(state=State.APPROVED, at__lt=rule_set.at).exists()
    ):
        found |= authors(parent)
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
