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
    """The verdicts on one rule, oldest first. `hidden` counts those that the reader may not see."""

    entry: Entry
    verdicts: list[Verdict]
    hidden: int = 0

    @property
    def disagree(self) -> bool:
        """Only a settlement ends a disagreement: no edit does, and no change of mind."""
        choices: dict[int | None, str] = {}
        for verdict in self._unsettled():
            choices[verdict.by_id] = verdict.choice
            if len(set(choices.values())) > 1:
                return True
        return False

    @property
    def objected_to(self) -> bool:
        """The rule is in the set, against the last word of a reviewer or of a settlement."""
        last_words = {verdict.by_id: verdict for verdict in self._unsettled() or self.verdicts[-1:]}
        return self.entry.is_active and any(
            v.choice != Verdict.Choice.KEEP for v in last_words.values()
        )

    @property
    def judges(self) -> set[int | None]:
        """Who has judged the rule as it now stands."""
        return {verdict.by_id for verdict in self.verdicts if verdict.text == self.entry.text}

    @property
    def outcome(self) -> str:
        if self.disagree:
            return "Disagreement"
        if (
            self.verdicts
            and self.verdicts[-1].settles
            and self.verdicts[-1].text == self.entry.text
        ):
            return "Settled"
        return "Agreed" if len(self.judges) > 1 else ""

    def _unsettled(self) -> list[Verdict]:
        settled = [at for at, verdict in enumerate(self.verdicts, start=1) if verdict.settles]
        return self.verdicts[max(settled, default=0) :]


def opinions_on(rule_set: RuleSet) -> list[Opinions]:
    given = list(Verdict.objects.filter(version__rule_set=rule_set).select_related("by"))
    return [
        Opinions(entry, [verdict for verdict in given if verdict.key == key])
        for key, entry in rule_set.latest().entries.items()
    ]


def opinions_seen_by(user: User, rule_set: RuleSet) -> list[Opinions]:
    """Until approval, a reviewer sees others' verdicts on a rule only after giving theirs."""
    is_blind = may_judge(user, rule_set)
    return [
        Opinions(each.entry, [], hidden=len(each.verdicts))
        if is_blind and user.pk not in {verdict.by_id for verdict in each.verdicts}
        else each
        for each in opinions_on(rule_set)
    ]


def may_judge(user: User, rule_set: RuleSet) -> bool:
    return user.may["SIGN_OFF"] and rule_set.state in (State.DRAFT, State.SUBMITTED)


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
    if not may_judge(by, rule_set):
        raise Conflict(f"These rules are {rule_set.state} already.")
    latest, comment = rule_set.latest(), comment.strip()
    entry = entry_in(latest, key)
    if entry_in(version_numbered(rule_set, version), key).rule != entry.rule:
        raise Conflict(f"Meanwhile, rule {key} was edited. Look at it again.")
    if settles:
        if not any(o.disagree for o in opinions_seen_by(by, rule_set) if o.entry.key == key):
            raise Refusal(f"You have no disagreement on rule {key} to settle.")
        if choice not in OUTCOMES or not comment:
            raise Refusal(
                "Settle on keeping the rule as it now stands or removing it, and say why."
            )
        if entry.status is not (status := OUTCOMES[choice]):
            # Both reviewers decided this, so it does not make an author of the one who records it.
            change_rule(
                by=by,
                rule_set=rule_set,
                key=key,
                version=latest.number,
                status=status,
                reason=comment,
                is_edit=False,
            )
    audit(
        by,
        "settled a rule of" if settles else "judged a rule of",
        rule_set,
        rule_set.cohort_id,
        rule=key,
    )
    return latest.verdicts.create(
        by=by, key=key, text=entry.text, choice=choice, comment=comment, settles=settles
    )
