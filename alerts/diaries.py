"""Loading just what rules need to judge some patients' latest rows, whatever the cohort's size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd
from django.db.models import BigIntegerField, F, Q, Value

from alerts.episodes import Cause
from alerts.lines import Line
from patients.data import CohortData, VariableInfo
from patients.features import OVER_EVENTS, OVER_GROUP, Feature, Kind
from patients.loading import load_context, load_patients
from patients.models import Event, Patient, Reading
from rules.language.structure import Rule, features_of

READING = ["patient", "time", "step", "variable", "number", "text", "fresh"]


class Diaries:
    """`data` gives the same features as the whole cohort, on each patient's rows from `first` on.

    A reading is `fresh` if it came with the cause. `undated` lines count as taken just now.
    """

    def __init__(
        self,
        cause: Cause,
        variables: Mapping[str, VariableInfo],
        rules: list[Rule],
        first: Mapping[int, int],
        undated: Sequence[Line],
    ) -> None:
        self.cause, self.variables = cause, variables
        patients = Patient.objects.filter(pk__in=list(first)).order_by()
        self.codes = dict(patients.values_list("pk", "code"))
        self.ids = {code: pk for pk, code in self.codes.items()}
        self.first = {self.codes[pk]: step for pk, step in first.items()}
        features = features_of(rules)
        features += [Feature(p.variable, Kind.LAST, f.window) for f in features for p in f.parts]
        named = [f for f in features if f.kind not in OVER_GROUP and f.name in variables]
        records = self._stored(named) + [self._as_of_now(line) for line in undated]

        # For each judged row: each variable's latest time, and the variables with a fresh reading.
        self.times: dict[tuple[str, int], dict[str, datetime]] = defaultdict(dict)
        self.fresh: dict[tuple[str, int], set[str]] = defaultdict(set)
        for code, time, step, name, _, _, is_fresh in records:
            if step >= self.first[code]:
                self.times[code, step][name] = max(time, self.times[code, step].get(name, time))
                if is_fresh:
                    self.fresh[code, step].add(name)

        used = {name: variables[name] for name in {f.name for f in named} | {r[3] for r in records}}
        self.data = CohortData(
            cause.cohort.clock,
            used,
            load_patients(patients, used)
            if any(info.is_attribute for info in used.values())
            else pd.DataFrame(index=list(self.ids)),
            pd.DataFrame(records, columns=READING).assign(timed=True),
            self._events(list(first) if any(f.kind in OVER_EVENTS for f in features) else []),
        )
        if context := [name for name, info in used.items() if info.is_context]:
            self.data = replace(self.data, context=load_context(cause.cohort, context))

    def _stored(self, features: list[Feature]) -> list[tuple[Any, ...]]:
        """All readings of the judged rows, and as much history as each feature reaches into."""
        first = min(self.first.values())
        wanted = Q(step__gte=first)
        for feature in {feature for feature in features if feature.kind is not Kind.VALUE}:
            window = feature.window and self.cause.cohort.clock.steps_in(feature.window)
            since = first - window if window else 0
            wanted |= Q(of=self.variables[feature.name].id, step__gte=since)
        # As a sum it fits no index. SQLite would read the variable's readings of the whole cohort.
        readings = Reading.objects.alias(of=F("variable_id") + Value(0, BigIntegerField()))
        stored = readings.filter(wanted, patient__in=list(self.codes), set_aside=False)
        names = {info.id: name for name, info in self.variables.items()}
        source = self.cause.source and self.cause.source.pk
        return [
            (self.codes[patient], time, step, names[variable], number, text, origin == source)
            for patient, time, step, variable, number, text, origin in stored.values_list(
                *READING[:-1], "source"
            )
            # An import may have added a variable since ours were read.
            if variable in names
        ]

    def _as_of_now(self, line: Line) -> tuple[Any, ...]:
        assert line.variable
        step = int(self.cause.cohort.clock.steps_of([self.cause.now])[0])
        value = (None, line.value) if isinstance(line.value, str) else (line.value, None)
        return line.patient, self.cause.now, step, line.variable.name, *value, True

    def _events(self, patients: list[int]) -> pd.DataFrame:
        """A study leaves out readings taken after a visit in its own step. Live, a patient who was
        sent home at ten and has a fever at eight must be seen, so events lose their clock time.
        """
        stored = Event.objects.filter(patient__in=patients)
        records = [
            (self.codes[patient], *rest, False)
            for patient, *rest in stored.values_list("patient", "time", "step", "type")
        ]
        return pd.DataFrame(records, columns=["patient", "time", "step", "type", "timed"])
