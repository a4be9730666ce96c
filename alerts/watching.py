"""Released rules meet new data, through the same table, features and evaluator as the editor."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from alerts.diaries import Diaries
from alerts.episodes import Cause, add_findings, add_silent_findings
from alerts.lines import Line
from alerts.measurements import settle_tests
from alerts.models import Finding, span
from alerts.releases import live_rules, released_versions
from patients.data import VariableInfo
from patients.loading import load_variables
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import fires, holds
from rules.insight.cases import clause_values
from rules.language.sentences import Speaker
from rules.language.structure import Rule, leaves
from rules.language.variables import variables_read
from rules.models import Entry, State, Version

log = logging.getLogger(__name__)


class Watch:
    """A cohort's releases, ready to judge what one call or import brought."""

    def __init__(self, cause: Cause, variables: Mapping[str, VariableInfo] | None = None) -> None:
        self.cause = cause
        self.variables = variables or load_variables(cause.cohort)
        self.versions = released_versions(cause.cohort)
        self.rules = live_rules(self.versions)
        self.is_live = bool(self.rules)  # No set is released without a rule.
        # Rows before `oldest` are history.
        limit = cause.now - span(cause.policy.late_limit)
        self.oldest, self.today = cause.cohort.clock.steps_of([limit, cause.now]).tolist()

    def judge(
        self,
        changed: Mapping[int, int],
        checks: Mapping[int, list[Finding]] | None = None,
        undated: Sequence[Line] = (),
        *,
        corrected: bool = False,
    ) -> None:
        """`changed` gives each locked patient's first step with new data. Later rows count too.

        `undated` lines are not stored, and are judged as if they had been taken just now.
        """
        live = defaultdict(list, (checks or {}) if self.is_live else {})
        silent: dict[int, list[Finding]] = defaultdict(list)
        if changed and self.versions:
            diaries = self._load(changed, undated)
            for version in self.versions:
                found = silent if version.rule_set.state == State.SILENT else live
                for patient, finding in _Judgement(self, diaries, version, corrected).findings():
                    found[patient].append(finding)
        for patient, findings in live.items():
            add_findings(self.cause, patient, findings)
        for patient, findings in silent.items():
            add_silent_findings(self.cause, patient, findings)
        settle_tests(self.cause, changed, undated)

    def _load(self, changed: Mapping[int, int], undated: Sequence[Line]) -> Diaries:
        first = {patient: max(step, self.oldest) for patient, step in changed.items()}
        rules = [rule for version in self.versions for rule in version.active]
        return Diaries(self.cause, self.variables, rules, first, undated)


class _Judgement:
    """One release on those diaries."""

    def __init__(self, watch: Watch, diaries: Diaries, version: Version, corrected: bool) -> None:
        self.diaries, self.version, self.corrected = diaries, version, corrected
        self.cause, self.event_types = watch.cause, version.rule_set.study.event_types
        self.table = table = Table(diaries.data, self.event_types)
        self.codes: list[str] = table.patients.index.tolist()
        first = np.array([diaries.first[code] for code in self.codes])
        self.judged = table.step >= first[table.patient]
        self.speaker = Speaker(watch.variables, Vocabulary(table.clock, self.event_types))

    def findings(self) -> Iterator[tuple[int, Finding]]:
        for entry in self.version.active_entries:
            try:
                found = list(self._of_rule(entry))
            except (LookupError, TypeError, ValueError):
                # The entry is kept and the other rules fire, and a nurse looks instead.
                log.exception("Rule %s of version %s failed", entry.key, self.version.pk)
                reason = f"Rule {entry.key} could not be evaluated. Tell an admin."
                found = [
                    (patient, self.cause.check(reason, version=self.version, key=entry.key))
                    for patient in self.diaries.ids.values()
                ]
            yield from found

    def _of_rule(self, entry: Entry) -> Iterator[tuple[int, Finding]]:
        firing = np.flatnonzero(fires(entry.rule, self.table) & self.judged).tolist()
        places = {row: self._place(row) for row in firing}
        if self.corrected:
            self._retract(entry, set(places.values()))
        rows = [
            row
            for row, place in places.items()
            if (*place, entry.text) not in self._recorded or self._fires_anew(entry.rule, row)
        ]
        if not rows:
            return
        consequence, read = entry.rule.consequence, self._read_by(entry.rule)
        seen = clause_values(self.table, entry.rule, np.array(rows), self.speaker)
        for row, values in zip(rows, seen, strict=True):
            code, step = places[row]
            times = self.diaries.times[code, step]
            finding = self.cause.finding(
                Finding.Kind.RULE,
                consequence.level,
                consequence.deadline,
                version=self.version,
                key=entry.key,
                rule=entry.text,
                step=step,
                reported_at=max([times[name] for name in read & times.keys()] or times.values()),
                reason=self.speaker.rule(
                    replace(entry.rule, consequence=replace(consequence, instruction=""))
                ),
                values=[asdict(value) for value in values],
                instruction=consequence.instruction,
            )
            yield self.diaries.ids[code], finding

    def _fires_anew(self, rule: Rule, row: int) -> bool:
        """Whether a new reading itself satisfies a clause, on a row that had fired before.

        A morning's fever keeps its row firing all day. A normal evening is no new fever.
        """
        fresh = self.diaries.fresh[self._place(row)]
        return any(
            self._read_by(Rule((clause,))) & fresh and holds(clause, self._superseded)[row]
            for clause in leaves(rule.clauses)
        )

    def _retract(self, entry: Entry, firing: set[tuple[str, int]]) -> None:
        gone = [
            pk
            for (code, step, text), ids in self._recorded.items()
            if text == entry.text and step >= self.diaries.first[code]
            if (code, step) not in firing
            for pk in ids
        ]
        Finding.objects.filter(pk__in=gone).update(retracted=True)

    @cached_property
    def _recorded(self) -> dict[tuple[str, int, str], list[int]]:
        """By the rule's text, so that a new release does not repeat what the last one raised."""
        findings = Finding.objects.filter(
            alert__patient__in=list(self.diaries.ids.values()),
            step__gte=min(self.diaries.first.values()),
            retracted=False,
        )
        if self.version.rule_set.state == State.SILENT:
            findings = findings.filter(alert__silent=True, version=self.version)
        else:
            findings = findings.filter(alert__silent=False)
        found = defaultdict(list)
        for *key, pk in findings.values_list("alert__patient__code", "step", "rule", "pk"):
            found[tuple(key)].append(pk)
        return found  # type: ignore[return-value]

    @cached_property
    def _superseded(self) -> Table:
        """The same rows, where new readings take the place of their variable's earlier ones."""
        readings = self.diaries.data.readings
        renewed = readings.groupby(["patient", "step", "variable"])["fresh"].transform("any")
        kept = readings[readings["fresh"] | ~renewed]
        return Table(replace(self.diaries.data, readings=kept), self.event_types)

    def _read_by(self, rule: Rule) -> set[str]:
        return variables_read([rule], self.table.variables)

    def _place(self, row: int) -> tuple[str, int]:
        return self.codes[self.table.patient[row]], int(self.table.step[row])
