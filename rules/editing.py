"""Making and changing drafts. Each save is a new version."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from core.errors import Conflict, Refusal
from core.models import audit, validate
from core.rights import Actor, Right, require
from evaluation.frozen import open_study
from evaluation.models import Study
from patients.data import name_key
from rules.language.checks import check_categories, check_rule
from rules.language.documents import MOST_RULES, Document
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.structure import Rule
from rules.models import Entry, RuleSet, State, Status, Verdict, Version
from rules.workbench import Workbench

VERBS = {Status.ACCEPTED: "Accepted", Status.REMOVED: "Removed", Status.PROPOSED: "Reopened"}


@dataclass(frozen=True)
class Change:
    """One rule in two versions. It may be absent from either."""

    key: int
    old: Entry | None
    new: Entry | None


def differences(old: Version | None, new: Version) -> list[Change]:
    before = old.entries if old else {}
    changes = (
        Change(key, before.get(key), new.entries.get(key)) for key in sorted(before | new.entries)
    )
    return [change for change in changes if change.old != change.new]


def version_numbered(rule_set: RuleSet, number: int) -> Version:
    if version := rule_set.versions.filter(number=number).first():
        return version
    raise Refusal(f"This rule set has no version {number}.")


def entry_in(version: Version, key: int) -> Entry:
    if entry := version.entries.get(key):
        return entry
    raise Refusal(f"This rule set has no rule {key}.")


def checked(rule: Rule, study: Study) -> Rule:
    """The rule as it will be read back, if the study can judge it."""
    table = open_study(study).table
    rule = parse_rule(rule_text(check_rule(rule, table)))
    check_categories(rule, table)
    return rule


def read_rules(text: str, study: Study) -> list[Rule]:
    document, opened = Document.read(text), open_study(study)
    made_for = set(map(name_key, document.event_types))
    if made_for and made_for.isdisjoint(map(name_key, opened.event_types)):
        raise Refusal(
            f"The rules were made for {', '.join(document.event_types)}, and this study foresees "
            f"{', '.join(opened.event_types)}. To use them, take the events out of the file."
        )
    return document.rules_for(opened.table)


@transaction.atomic
def create_rule_set(
    *,
    by: Actor,
    study: Study,
    name: str,
    origin: RuleSet.Origin,
    rules: Iterable[tuple[Rule, Status]],
    parent: RuleSet | None = None,
    provenance: dict[str, Any] | None = None,
) -> RuleSet:
    require(by, Right.STUDY, study.cohort_id)
    rule_set = RuleSet(
        by=by,
        cohort=study.cohort,
        study=study,
        parent=parent,
        name=name,
        origin=origin,
        provenance=provenance or {},
    )
    validate(rule_set)
    rule_set.save()
    entries = [Entry(key, rule, status) for key, (rule, status) in enumerate(rules, start=1)]
    is_edit = origin in (RuleSet.Origin.WRITTEN, RuleSet.Origin.BASELINE, RuleSet.Origin.STANDARD)
    summary = {
        RuleSet.Origin.BASELINE: "Made the baseline",
        RuleSet.Origin.STANDARD: "Made from a standard score",
        RuleSet.Origin.COPIED: f"Copied {parent}",
    }
    first = _save(by, rule_set, 1, entries, summary.get(origin, str(origin.label)), is_edit=is_edit)
    if parent and not parent.was_approved(before=rule_set.at):
        _carry_verdicts(parent, first)
    return rule_set


def write_rule_set(*, by: Actor, study: Study, rules: str = "", name: str = "") -> RuleSet:
    accepted = [(rule, Status.ACCEPTED) for rule in read_rules(rules, study)]
    origin = RuleSet.Origin.WRITTEN
    return create_rule_set(
        by=by, study=study, name=name or "Written rules", origin=origin, rules=accepted
    )


def copy_rule_set(*, by: Actor, rule_set: RuleSet, study: Study | None = None) -> RuleSet:
    """A new draft of the active rules, in the same study or another."""
    study = study or rule_set.study
    entries = rule_set.latest().active_entries
    rules = [(checked(entry.rule, study), entry.status) for entry in entries]
    origin = RuleSet.Origin.COPIED
    return create_rule_set(
        by=by, study=study, name=rule_set.name, origin=origin, rules=rules, parent=rule_set
    )


@transaction.atomic
def add_rules(
    *,
    by: Actor,
    rule_set: RuleSet,
    rules: Sequence[Rule],
    status: Status = Status.ACCEPTED,
    reason: str = "",
) -> Version:
    latest = open_draft(by, rule_set)
    first = max(latest.entries, default=0) + 1
    added = [
        Entry(key, checked(rule, rule_set.study), status)
        for key, rule in enumerate(rules, start=first)
    ]
    summary = f"Added rule {', '.join(str(entry.key) for entry in added)}"
    return _save(
        by, rule_set, latest.number + 1, [*latest.entries.values(), *added], summary, reason
    )


@transaction.atomic
def change_rule(
    *,
    by: Actor,
    rule_set: RuleSet,
    key: int,
    version: int,
    rule: Rule | None = None,
    status: Status | None = None,
    reason: str = "",
    is_edit: bool = True,
) -> Version:
    """`version` is the one that the user saw. Others' changes to other rules are no conflict."""
    latest = open_draft(by, rule_set)
    old = entry_in(latest, key)
    if version_numbered(rule_set, version).entries.get(key) != old:
        newer = rule_set.versions.filter(number__gt=version).order_by("number")
        author = next(each.author for each in newer if each.entries.get(key) == old)
        now = f"{old.status.label.lower()}: {Workbench(rule_set.study).speaker.rule(old.rule)}"
        raise Conflict(f"Meanwhile, {author} changed rule {key}. It is now {now}")
    new = Entry(key, checked(rule, rule_set.study) if rule else old.rule, status or old.status)
    if new == old:
        return latest
    verb = (
        "Edited" if new.rule != old.rule else "Restored" if not old.is_active else VERBS[new.status]
    )
    return _save(
        by,
        rule_set,
        latest.number + 1,
        (latest.entries | {key: new}).values(),
        f"{verb} rule {key}",
        reason,
        is_edit=is_edit,
    )


@transaction.atomic
def restore_version(*, by: Actor, rule_set: RuleSet, number: int, version: int) -> Version:
    """Go back to version `number`. Later rules stay in the set, removed unless safety nets."""
    latest = open_draft(by, rule_set)
    refuse_if_outdated(latest, version)
    removed = {
        key: entry if entry.rule.safety_net else replace(entry, status=Status.REMOVED)
        for key, entry in latest.entries.items()
    }
    entries = removed | version_numbered(rule_set, number).entries
    return _save(
        by, rule_set, latest.number + 1, entries.values(), f"Went back to version {number}"
    )


def refuse_if_outdated(latest: Version, seen: int | None) -> None:
    if seen not in (None, latest.number):
        raise Conflict(
            f"Meanwhile, {latest.author} saved version {latest.number}. Look at it, then try again."
        )


def open_draft(by: Actor, rule_set: RuleSet) -> Version:
    """The latest version, which stays so until the transaction ends."""
    require(by, Right.STUDY, rule_set.cohort_id)
    rule_set.lock()
    if rule_set.state != State.DRAFT:
        raise Conflict(
            f"These rules are {rule_set.state} and cannot change. Copy them into a new draft."
        )
    return rule_set.latest()


def _carry_verdicts(parent: RuleSet, first: Version) -> None:
    """Or a copy would leave an objection behind."""
    keys = {entry.rule: entry.key for entry in first.entries.values()}
    entries = parent.latest().entries
    for verdict in Verdict.objects.filter(version__rule_set=parent):
        if key := keys.get(entries[verdict.key].rule):
            verdict.pk, verdict.version, verdict.key = None, first, key
            verdict.save()


def _save(
    by: Actor,
    rule_set: RuleSet,
    number: int,
    entries: Iterable[Entry],
    summary: str,
    reason: str = "",
    *,
    is_edit: bool = True,
) -> Version:
    rules = [{"key": entry.key, "text": entry.text, "status": entry.status} for entry in entries]
    if len(rules) > MOST_RULES:
        raise Refusal(f"A rule set can hold at most {MOST_RULES} rules.")
    audit(by, "saved", rule_set, rule_set.cohort_id, version=number, summary=summary)
    return rule_set.versions.create(
        by=by, number=number, summary=summary, reason=reason, rules=rules, is_edit=is_edit
    )
