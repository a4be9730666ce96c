"""Storing checked data, less what the cohort holds already."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from patients import bulk
from patients.context import ContextChanges
from patients.data import CohortData, Integers, Mask
from patients.files.submission import repeats
from patients.loading import READING, SAME_EVENT, load_events, load_patients, load_variables
from patients.models import (
    Cohort,
    Details,
    Event,
    Import,
    Patient,
    Reading,
    Variable,
    variables_changing,
)

SAME_LINE = ["patient_id", "time", "variable_id", "number", "text"]


@dataclass
class Counts:
    """What an import added, unless the name says otherwise."""

    patients: int = 0
    readings: int = 0
    events: int = 0
    context_values: int = 0
    variables: int = 0
    set_aside: int = 0
    updated_patients: int = 0
    updated_events: int = 0
    updated_variables: int = 0
    known_readings: int = 0

    @property
    def changed(self) -> bool:
        return sum(asdict(self).values()) > self.known_readings


class Changes:
    """What the data would change in the cohort. Working that out writes nothing."""

    def __init__(self, data: CohortData, cohort: Cohort) -> None:
        self.data, self.counts = data, Counts()
        self._patients = Patient.objects.filter(cohort_id=cohort.pk or 0)
        self._stored = load_variables(cohort) if cohort.pk else {}
        self._ids = dict(self._patients.values_list("code", "pk"))
        self._overlaps: set[int] = set()
        if cohort.pk:
            variables_changing.send(Variable, cohort=cohort, changed=[*data.variables.values()])
        self._changed = [v for name, v in data.variables.items() if v != self._stored.get(name)]
        self.counts.variables = sum(info.name not in self._stored for info in self._changed)
        self.counts.updated_variables = len(self._changed) - self.counts.variables
        self._count_patients()
        self._readings, self._events = self._new_readings(), self._new_events()
        self._context = ContextChanges(data.context, cohort)
        self.counts.context_values = len(self._context.new)

    def store(self, source: Import) -> None:
        """Call it in a transaction that holds the cohort's lock."""
        variable_ids = self._store_variables(source)
        patient_ids = self._store_patients(source, variable_ids)
        for model, frame in ((Reading, self._readings), (Event, self._events)):
            frame = frame.assign(source_id=source.pk)
            for name, ids in (("patient", patient_ids), ("variable", variable_ids)):
                if name in frame:
                    frame[f"{name}_id"] = _ids_of(frame.pop(name), ids)
            bulk.insert(model, frame)
        self._context.store(source, variable_ids)
        source.counts = asdict(self.counts)
        source.save()
        source.overlaps.add(*self._overlaps, *self._context.overlaps)

    def _count_patients(self) -> None:
        sent, stored = self.data.patients, load_patients(self._patients, self._stored)
        is_new = ~sent.index.isin(stored.index)
        before = stored.reindex(index=sent.index, columns=sent.columns).astype(object)
        differs = (sent.notna() & (sent.astype(object) != before)).any(axis="columns")
        self.counts.patients = int(is_new.sum())
        self.counts.updated_patients = int((differs & ~is_new).sum())

    def _new_readings(self) -> pd.DataFrame:
        sent = self.data.readings
        set_aside = np.zeros(len(sent), dtype=bool)
        for name, at in sent.groupby("variable").indices.items():
            set_aside[at] = self.data.variables[name].is_implausible(sent["number"].to_numpy()[at])
        new = sent = sent.assign(set_aside=set_aside, repeat=repeats(sent))
        if self._ids and len(sent):
            period = int(sent["step"].min()), int(sent["step"].max())
            nearby = Reading.objects.filter(patient__in=self._patients, step__range=period)
            stored = bulk.select(nearby, **READING, repeat="int64", source_id="int64")
            variable_ids = {name: info.id or 0 for name, info in self._stored.items()}
            keyed = sent.assign(variable_id=_ids_of(sent["variable"], variable_ids))
            new = sent[~self._is_held(keyed, stored, [*SAME_LINE, "repeat"])]
        self.counts.readings, self.counts.known_readings = len(new), len(sent) - len(new)
        self.counts.set_aside = int(new["set_aside"].sum())
        return new

    def _new_events(self) -> pd.DataFrame:
        sent, stored = self.data.events, load_events(self._patients)
        is_new = ~self._is_held(sent, stored, SAME_EVENT)
        new_end = ~self._is_held(sent, stored, [*SAME_EVENT, "end"]) & sent["end"].notna()
        self.counts.events = int(is_new.sum())
        self.counts.updated_events = int((new_end & ~is_new).sum())
        return sent[is_new | new_end]

    def _is_held(self, sent: pd.DataFrame, stored: pd.DataFrame, same: list[str]) -> Mask:
        """Which records an earlier import holds. This one then overlaps it."""
        keyed = sent.assign(patient_id=_ids_of(sent["patient"], self._ids))[same]
        known = stored[[*same, "source_id"]].drop_duplicates(same)
        holder = keyed.merge(known, on=same, how="left")["source_id"]
        self._overlaps.update(holder.dropna().astype(int).unique().tolist())
        return np.asarray(holder.notna())

    def _store_variables(self, source: Import) -> dict[str, int]:
        for info in self._changed:
            variable, now = Variable(cohort=source.cohort, **asdict(info)), asdict(info)
            if old := self._stored.get(info.name):
                edits = {f: [was, now[f]] for f, was in asdict(old).items() if was != now[f]}
                variable.save(update_fields=edits)
                variable.apply_range()
            else:
                variable.save()
            source.variables[str(variable.pk)] = edits if old else None
        return dict(source.cohort.variables.values_list("name", "pk"))

    def _store_patients(self, source: Import, variable_ids: dict[str, int]) -> dict[str, int]:
        """All that was sent about a patient is kept, so that undoing another import loses none."""
        cohort, sent = source.cohort, self.data.patients
        new = (
            Patient(cohort=cohort, code=c, source=source) for c in sent.index if c not in self._ids
        )
        # A live entry may have brought one of them in the meantime.
        Patient.objects.bulk_create(new, ignore_conflicts=True)
        ids = dict(cohort.patients.values_list("code", "pk"))
        details = []
        for code, cells in sent.to_dict("index").items():
            values = {name: value for name, value in cells.items() if pd.notna(value)}
            end = values.pop("followup_end", None)
            attributes = {variable_ids[name]: value for name, value in values.items()}
            details.append(
                Details(
                    patient_id=ids[code], source=source, followup_end=end, attributes=attributes
                )
            )
        Details.objects.bulk_create(details)
        return ids


def _ids_of(names: pd.Series, ids: dict[str, int]) -> Integers:
    """0 for a name that has none yet."""
    codes, distinct = pd.factorize(names)
    return np.asarray(np.array([ids.get(name, 0) for name in distinct], dtype=np.int64)[codes])
