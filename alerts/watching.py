"""Released rules meet new data, through the same table, features and evaluator as the editor.

Only the patients in question are loaded, so the time does not grow with the cohort.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import Q

from alerts.episodes import Cause, add_findings, add_silent_findings
from alerts.lines import Line
from alerts.measurements import settle_tests
from alerts.models import Finding, span
from alerts.releases import released_versions
from patients.bulk import TIME
from patients.data import CohortData, VariableInfo
from patients.features import OVER_EVENTS
from patients.loading import load_events, load_patients, load_variables
from patients.models import Patient, Reading
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import fires, holds
from rules.insight.cases import clause_values
from rules.language.sentences import Speaker
from rules.language.structure import Comparison, Rule, leaves
from rules.models import Entry, State, Version
from rules.released import meaning

log = logging.getLogger(__name__)
NO_EVENTS = pd.DataFrame(columns=["patient", "time", "timed", "step", "type"]).astype(
    {"patient": "str", "time": TIME, "timed": "bool", "step": "int64", "type": "str"}
)


class Watch:
    """A cohort's releases, ready to judge what one call or import brought."""

    def __init__(self, cause: Cause, variables: Mapping[str, VariableInfo] | None = None) -> None:
        self.cause = cause
        self.variables = variables or load_variables(cause.cohort)
        self.versions = released_versions(cause.cohort)
        self.is_live = any(version.rule_set.state == State.LIVE for version in self.versions)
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
            diaries = _Diaries(self, changed, undated)
            for version in self.versions:
                found = silent if version.rule_set.state == State.SILENT else live
                for patient, finding in _Judgement(diaries, version, corrected).findings():
                    found[patient].append(finding)
        for patient, findings in live.items():
            add_findings(self.cause, patient, findings)
        for patient, findings in silent.items():
            add_silent_findings(self.cause, patient, findings)
        settle_tests(self.cause, changed)


class _Diaries:
    """The whole history of what the rules read, and all readings of the rows to be judged."""

    def __init__(self, watch: Watch, changed: Mapping[int, int], undated: Sequence[Line]) -> None:
        self.watch, cause = watch, watch.cause
        patients = Patient.objects.filter(pk__in=list(changed))
        codes = dict(patients.values_list("pk", "code"))
        self.ids = {code: pk for pk, code in codes.items()}
        self.first = {codes[pk]: max(step, watch.oldest) for pk, step in changed.items()}
        rules = [rule for version in watch.versions for rule in version.active]
        read = {name: watch.variables[name] for name in meaning(rules, watch.variables)}

        stored = Reading.objects.filter(
            Q(variable__in=[info.id for info in read.values()])
            | Q(step__gte=min(self.first.values())),
            patient__in=list(codes),
            set_aside=False,
        ).values_list("patient", "time", "step", "variable", "number", "text", "source")
        names = {info.id: name for name, info in watch.variables.items()}
        source = cause.source and cause.source.pk
        records: list[tuple[Any, ...]] = [
            (codes[patient], time, step, names[variable], number, text, origin == source)
            for patient, time, step, variable, number, text, origin in stored
            if variable in names
        ]
        for line in undated:
            assert line.variable
            value = (None, line.value) if isinstance(line.value, str) else (line.value, None)
            records.append((line.patient, cause.now, watch.today, line.variable.name, *value, True))
        columns = ["patient", "time", "step", "variable", "number", "text", "fresh"]
        readings = pd.DataFrame(records, columns=columns).assign(timed=True)

        # By patient and step, then by variable: the latest time, and whether any is new.
        self.times: dict[tuple[str, int], dict[str, datetime]] = defaultdict(dict)
        self.fresh: dict[tuple[str, int], set[str]] = defaultdict(set)
        for code, time, step, name, _, _, is_fresh in records:
            if step >= self.first[code]:
                self.times[code, step][name] = max(time, self.times[code, step].get(name, time))
                if is_fresh:
                    self.fresh[code, step].add(name)

        events = NO_EVENTS
        clauses = [clause for rule in rules for clause in leaves(rule.clauses)]
        if any(isinstance(c, Comparison) and c.feature.kind in OVER_EVENTS for c in clauses):
            # A study leaves out readings taken after a visit on its own day. A patient who was
            # sent home at ten and has a fever at eight must be seen, so events lose their clock.
            events = load_events(patients)
            events = events.assign(patient=events["patient_id"].map(codes), timed=False)
        variables = read | {name: watch.variables[name] for name in {r[3] for r in records}}
        attributes = (
            load_patients(patients, read)
            if any(info.is_attribute for info in read.values())
            else pd.DataFrame(index=list(self.ids))
        )
        self.data = CohortData(cause.cohort.clock, variables, attributes, readings, events)


class _Judgement:
    """One release on those diaries."""

    def __init__(self, diaries: _Diaries, version: Version, corrected: bool) -> None:
        self.diaries, self.version, self.corrected = diaries, version, corrected
        self.cause, self.event_types = diaries.watch.cause, version.rule_set.study.event_types
        self.table = table = Table(diaries.data, self.event_types)
        self.codes: list[str] = table.patients.index.tolist()
        first = np.array([diaries.first[code] for code in self.codes])
        self.judged = table.step >= first[table.patient]
        self.speaker = Speaker(diaries.watch.variables, Vocabulary(table.clock, self.event_types))

    def findings(self) -> Iterator[tuple[int, Finding]]:
        for entry in self.version.entries.values():
            try:
                found = list(self._of_rule(entry)) if entry.is_active else []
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
            step__gte=self.diaries.watch.oldest,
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
        return set(meaning([rule], self.table.variables))

    def _place(self, row: int) -> tuple[str, int]:
        return self.codes[self.table.patient[row]], int(self.table.step[row])
