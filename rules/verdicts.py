"""Reviewers judge each rule on their own, then settle where they disagree."""

from dataclasses import dataclass

from django.db import transaction

from core.errors import Conflict, Refusal
from core.models import User, audit
from core.rights import Right, require
from rules.editing import change_rule, entry_in, version_numbered
from rules.models import Entry, RuleSet, State, Status, Verdict

LONGEST_COMMENT = 5000
OUTCOMES: dict[str, Status] = {
    Verdict.Choice.KEEP: Status.ACCEPTED,
    Verdict.Choice.REMOVE: Status.REMOVED,
}


@dataclass(frozen=True)
class Opinions:
    """Each reviewer's latest verdict on one rule, and the settlement if one came after them."""

    entry: Entry
    verdicts: list[Verdict]
    settlement: Verdict | None

    @property
    def disagree(self) -> bool:
        return not self.settlement and len({verdict.choice for verdict in self.verdicts}) > 1


@dataclass(frozen=True)
class Sheet:
    """One rule as one user may see it. `hidden` counts the verdicts that wait for their own."""

    entry: Entry
    own: Verdict | None
    others: list[Verdict]
    hidden: int
    settlement: Verdict | None
    disagree: bool


def opinions_on(rule_set: RuleSet) -> list[Opinions]:
    given = list(Verdict.objects.filter(version__rule_set=rule_set).select_related("by", "version"))
    opinions = []
    for key, entry in rule_set.latest().entries.items():
        about = [verdict for verdict in given if verdict.key == key]
        latest = {verdict.by_id: verdict for verdict in about if not verdict.settles}
        opinions.append(
            Opinions(entry, [*latest.values()], about[-1] if about and about[-1].settles else None)
        )
    return opinions


def sheets_for(user: User, rule_set: RuleSet) -> list[Sheet]:
    """Until approval, a reviewer sees others' verdicts on a rule only after giving theirs."""
    still_judging = user.may["SIGN_OFF"] and rule_set.state in (State.DRAFT, State.SUBMITTED)
    sheets = []
    for each in opinions_on(rule_set):
        own = next((verdict for verdict in each.verdicts if verdict.by_id == user.pk), None)
        others = [verdict for verdict in each.verdicts if verdict is not own]
        if still_judging and not own:
            sheets.append(Sheet(each.entry, None, [], len(others), None, disagree=False))
        else:
            sheets.append(Sheet(each.entry, own, others, 0, each.settlement, each.disagree))
    return sheets


@transaction.atomic
def give_verdict(
    *,
    by: User,
    rule_set: RuleSet,
    key: int,
    version: int,
    choice: str,
    comment: str = "",
    settles: bool = False,
) -> Verdict:
    """A settlement also accepts or removes the rule, which takes a draft if that is a change."""
    require(by, Right.SIGN_OFF, rule_set.cohort_id)
    rule_set.lock()
    if rule_set.state not in (State.DRAFT, State.SUBMITTED):
        raise Conflict(f"These rules are {rule_set.state} already.")
    latest = rule_set.latest()
    entry = entry_in(latest, key)
    if entry_in(version_numbered(rule_set, version), key).rule != entry.rule:
        raise Conflict(f"Meanwhile, rule {key} was edited. Look at it again: {entry.text}")
    if settles:
        if not any(sheet.disagree for sheet in sheets_for(by, rule_set) if sheet.entry.key == key):
            raise Refusal(f"You have no disagreement on rule {key} to settle.")
        if choice not in OUTCOMES or not comment.strip():
            raise Refusal(
                "Settle on keeping the rule as it now stands or removing it, and say why."
            )
        if entry.status is not OUTCOMES[choice]:
            change_rule(
                by=by, rule_set=rule_set, key=key, version=latest.number, status=OUTCOMES[choice]
            )
    audit(
        by,
        "settled a rule of" if settles else "judged a rule of",
        rule_set,
        rule_set.cohort_id,
        rule=key,
    )
    return latest.verdicts.create(
        by=by, key=key, choice=choice, comment=comment.strip(), settles=settles
    )
