"""Which rules watch a cohort, going back to the ones before, and the way to the next study."""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction

from core.errors import Conflict, Refusal
from core.models import User
from core.rights import Right, require
from evaluation.actions import refresh_study
from patients.loading import load_variables
from patients.models import Cohort
from patients.vocabulary import Vocabulary
from rules.editing import copy_rule_set
from rules.language.sentences import Speaker
from rules.language.structure import Rule
from rules.models import RELEASED, RuleSet, State, Transition, Version
from rules.signoff import move, needs_reason

ROLLED_BACK = "Rolled back."


@dataclass(frozen=True)
class RuleInWords:
    key: int
    text: str
    sentence: str


@dataclass(frozen=True)
class Release:
    rule_set: int
    name: str
    version: int
    mode: str
    since: datetime
    rules: list[RuleInWords]


def released_versions(cohort: Cohort) -> list[Version]:
    """The live one first."""
    releases = Transition.objects.filter(state__in=RELEASED).values("version")
    versions = Version.objects.filter(
        rule_set__cohort=cohort, rule_set__state__in=RELEASED, pk__in=releases
    )
    # Every entry reads these, so all else is left until it is asked for.
    needed = ("rules", "rule_set__state", "rule_set__study__event_types")
    return list(
        versions.select_related("rule_set__study").only(*needed).order_by("rule_set__state")
    )


def live_rules(versions: list[Version]) -> list[Rule]:
    return [rule for each in versions if each.rule_set.state == State.LIVE for rule in each.active]


def releases_for(user: User, cohort: Cohort) -> list[Release]:
    """Those who only work alerts see no silent release, which must not sway them."""
    return [
        Release(
            version.rule_set_id,
            str(version.rule_set),
            version.number,
            version.rule_set.state,
            version.transitions.latest("pk").at,
            rules_in_words(version),
        )
        for version in released_versions(cohort)
        if version.rule_set.state == State.LIVE or user.may["STUDY"]
    ]


def rules_in_words(version: Version) -> list[RuleInWords]:
    cohort, study = version.rule_set.cohort, version.rule_set.study
    speaker = Speaker(load_variables(cohort), Vocabulary(cohort.clock, study.event_types))
    return [RuleInWords(e.key, e.text, speaker.rule(e.rule)) for e in version.active_entries]


def previous_release(cohort: Cohort) -> RuleSet | None:
    """The rule set that was live last, apart from the one that is now."""
    went_live = Transition.objects.filter(version__rule_set__cohort=cohort, state=State.LIVE)
    last = went_live.exclude(version__rule_set__state=State.LIVE).order_by("pk").last()
    return last.version.rule_set if last else None


@transaction.atomic
def roll_back(*, by: User, cohort: Cohort, to: int | None = None, reason: str = "") -> RuleSet:
    """`to` is the rule set that the user expects, so that a repeat does not go forth again.

    Straight after going back, it must be given.
    """
    require(by, Right.SIGN_OFF, cohort.pk)
    cohort.lock()
    if not (previous := previous_release(cohort)):
        raise Refusal("No other rules have been live in this cohort.")
    live = Transition.objects.filter(
        version__rule_set__cohort=cohort, version__rule_set__state=State.LIVE, state=State.LIVE
    )
    if to is None and (last := live.order_by("pk").last()) and last.reason.startswith(ROLLED_BACK):
        raise Conflict(f"This is rolled back already. To undo that, send “to”: {previous.pk}.")
    if to not in (None, previous.pk):
        raise Conflict(f"Meanwhile, the release has changed. The previous one is now {previous}.")
    # A reason of ours must not stand in for the one that dropping a safety net takes.
    if reason.strip() or not needs_reason(previous.latest(), State.LIVE):
        reason = f"{ROLLED_BACK} {reason}"
    move(by=by, rule_set=previous, to=State.LIVE, reason=reason)
    return previous


def study_again(*, by: User, rule_set: RuleSet) -> RuleSet:
    """The same question on today's data, with these rules as its draft."""
    study = refresh_study(
        by=by,
        study=rule_set.study,
        then=lambda new: copy_rule_set(by=by, rule_set=rule_set, study=new),
    )
    return study.rule_sets.earliest("pk")
