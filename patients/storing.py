"""Storing checked data, less what the cohort holds already."""

import json
from dataclasses import asdict, dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from django.db import transaction
from django.utils import timezone

from core.threads import Progress
from patients import bulk, staging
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
    listing_withdrawn,
    variables_changing,
)

SAME_LINE = ["patient_id", "time", "variable_id", "number", "text"]
# A live call that began this long before the comparison may have ended after it.
LONGEST_CALL = timedelta(minutes=10)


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
        self.data, self.counts, self._compared_at = data, Counts(), timezone.now()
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
        self._readings, self._events = self._new_readings(cohort), self._new_events()
        self._context = ContextChanges(data.context, cohort)
        self.counts.context_values = len(self._context.new)

    def has_lost_patients(self) -> bool:
        """Whether one of the files' patients was erased since the comparison."""
        return not self._sent_ids() <= set(self._patients.order_by().values_list("pk", flat=True))

    def stage(self, source: Import, progress: Progress) -> None:
        """Write what takes long, under an import that is still hidden."""
        cohort, sent = source.cohort, self.data.patients
        added = [Variable(cohort=cohort, **asdict(v)) for v in self._changed if not v.id]
        source.variables = {str(v.pk): None for v in Variable.objects.bulk_create(added)}
        variable_ids = {v.name: v.id or 0 for v in self._stored.values()}
        variable_ids |= {variable.name: variable.pk for variable in added}
        codes = pd.DataFrame({"code": sent.index[~sent.index.isin(list(self._ids))]})
        with transaction.atomic():
            bulk.insert(Patient, codes.assign(cohort_id=cohort.pk, source_id=source.pk))
        self._staged = dict(cohort.patients.values_list("code", "pk"))
        self._details = _details(sent, variable_ids)
        readings = self._readings.drop(columns=["patient", "variable"]).assign(
            source_id=source.pk,
            patient_id=_ids_of(self._readings["patient"], self._ids | self._staged),
            variable_id=_ids_of(self._readings["variable"], variable_ids),
        )
        # In the order of the indexes, each transaction touches few of their pages.
        staging.write(source, readings.sort_values("patient_id", kind="stable"), progress)

    def catch_up(self, source: Import, cohort: Cohort) -> None:
        """Give way to what live calls brought meanwhile. Call it with the cohort's lock."""
        self._ids = dict(cohort.patients.order_by().values_list("code", "pk"))
        # A live call holds its patients' locks, and takes them in this order.
        sent = Patient.objects.filter(pk__in=self._sent_ids()).order_by("pk")
        list(sent.select_for_update(no_key=True).values_list("pk"))
        staged = Reading._base_manager.filter(source=source)
        enrolled = self._ids.keys() & self._staged.keys()
        for code in enrolled:
            double = self._staged.pop(code)
            staged.filter(patient=double).update(patient=self._ids[code])
            Patient.objects.filter(pk=double).delete()
        if enrolled:
            self._count_patients()
        calls = Import._base_manager.filter(
            cohort=cohort, live=True, at__gte=self._compared_at - LONGEST_CALL
        )
        if not calls.exists():
            return
        self._events = self._new_events()
        live = Reading.objects.filter(source__in=calls)
        near = staged.filter(patient__in=live.values("patient"), step__in=live.values("step"))
        doubles = bulk.select(near, **READING, repeat="int64", id="int64", set_aside="bool").merge(
            bulk.select(live, **READING, repeat="int64", source_id="int64"),
            on=[*SAME_LINE, "repeat"],
        )
        for ids in bulk.batches(doubles["id"]):
            Reading._base_manager.filter(pk__in=ids).delete()
        self._overlaps.update(doubles["source_id"].tolist())
        self.counts.readings -= len(doubles)
        self.counts.known_readings += len(doubles)
        self.counts.set_aside -= int(doubles["set_aside"].sum())

    def store(self, source: Import, cohort: Cohort) -> None:
        """Write the rest and show it all, in the transaction that caught up."""
        self._describe_variables(source, cohort)
        for model, frame in ((Details, self._details), (Event, self._events)):
            ids = _ids_of(frame["patient"], self._ids | self._staged)
            rows = frame.drop(columns="patient").assign(patient_id=ids, source_id=source.pk)
            bulk.insert(model, rows)
        source.counts = asdict(self.counts)
        staging.show(source, cohort)
        self._context.store(source, dict(cohort.variables.values_list("name", "pk")))
        source.overlaps.add(*self._overlaps, *self._context.overlaps)

    def _sent_ids(self) -> set[int]:
        return {self._ids[code] for code in self.data.patients.index.tolist() if code in self._ids}

    def _count_patients(self) -> None:
        sent, stored = self.data.patients, load_patients(self._patients, self._stored)
        is_new = ~sent.index.isin(stored.index)
        before = stored.reindex(index=sent.index, columns=sent.columns).astype(object)
        differs = (sent.notna() & (sent.astype(object) != before)).any(axis="columns")
        self.counts.patients = int(is_new.sum())
        self.counts.updated_patients = int((differs & ~is_new).sum())

    def _new_readings(self, cohort: Cohort) -> pd.DataFrame:
        sent = self.data.readings
        set_aside = np.zeros(len(sent), dtype=bool)
        for name, at in sent.groupby("variable").indices.items():
            set_aside[at] = self.data.variables[name].is_implausible(sent["number"].to_numpy()[at])
        new = sent = sent.assign(set_aside=set_aside, repeat=repeats(sent))
        if self._ids and len(sent):
            period = int(sent["step"].min()), int(sent["step"].max())
            nearby = Reading.objects.filter(patient__in=self._patients, step__range=period)
            stored = bulk.select(nearby, **READING, repeat="int64", source_id="int64")
            for _, lines in listing_withdrawn.send(Reading, cohort=cohort):
                gone = pd.DataFrame(lines, columns=[*SAME_LINE, "repeat"]).assign(source_id=0)
                stored = (
                    pd.concat([stored, gone.astype(stored.dtypes[gone.columns])])
                    if lines
                    else stored
                )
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
        self._overlaps.update(holder[holder > 0].astype(int).unique().tolist())
        return np.asarray(holder.notna())

    def _describe_variables(self, source: Import, cohort: Cohort) -> None:
        # Rules may have been released since the comparison.
        variables_changing.send(Variable, cohort=cohort, changed=self._changed)
        for info in self._changed:
            if old := self._stored.get(info.name):
                variable, now = Variable(cohort=cohort, **asdict(info)), asdict(info)
                edits = {f: [was, now[f]] for f, was in asdict(old).items() if was != now[f]}
                variable.save(update_fields=edits)
                if info.plausible != old.plausible:
                    variable.apply_range()
                source.variables[str(variable.pk)] = edits


def _details(patients: pd.DataFrame, variable_ids: dict[str, int]) -> pd.DataFrame:
    """All that was sent about a patient is kept, so that undoing another import loses none."""
    attributes = [
        json.dumps({variable_ids[name]: value for name, value in cells.items() if pd.notna(value)})
        for cells in patients.drop(columns="followup_end").to_dict("index").values()
    ]
    return patients[["followup_end"]].assign(patient=patients.index, attributes=attributes)


def _ids_of(names: pd.Series, ids: dict[str, int]) -> Integers:
    """0 for a name that has none yet."""
    codes, distinct = pd.factorize(names)
    return np.asarray(np.array([ids.get(name, 0) for name in distinct], dtype=np.int64)[codes])
