"""Storing checked data, less what the cohort holds already."""

from dataclasses import asdict, dataclass

import pandas as pd

from patients import bulk
from patients.data import CohortData
from patients.loading import READING, SAME_EVENT, load_events, load_patients, load_variables
from patients.models import Details, Event, Import, Patient, Reading, Variable, variables_changing

SAME_LINE = ["patient_id", "time", "variable_id", "number", "text"]


@dataclass
class Counts:
    """What an import added, unless the name says otherwise."""

    patients: int = 0
    readings: int = 0
    events: int = 0
    variables: int = 0
    set_aside: int = 0
    updated_patients: int = 0
    updated_events: int = 0
    updated_variables: int = 0
    known_readings: int = 0

    @property
    def changed(self) -> bool:
        return sum(asdict(self).values()) > self.known_readings


def store(data: CohortData, source: Import) -> Counts:
    """Call it in a transaction that holds the cohort's lock."""
    counts = Counts()
    variable_ids = _store_variables(data, source, counts)
    patient_ids = _store_patients(data, source, variable_ids, counts)
    _store_readings(data, source, patient_ids, variable_ids, counts)
    _store_events(data, source, patient_ids, counts)
    source.counts = asdict(counts)
    source.save()
    return counts


def _store_variables(data: CohortData, source: Import, counts: Counts) -> dict[str, int]:
    stored = load_variables(source.cohort)
    variables_changing.send(Variable, cohort=source.cohort, changed=[*data.variables.values()])
    new = []
    for name, info in data.variables.items():
        variable = Variable(cohort=source.cohort, **asdict(info))
        if name not in stored:
            new.append(variable)
        elif info != stored[name]:
            variable.save()
            variable.apply_range()
            counts.updated_variables += 1
    counts.variables = len(Variable.objects.bulk_create(new))
    return dict(source.cohort.variables.values_list("name", "pk"))


def _store_patients(
    data: CohortData, source: Import, variable_ids: dict[str, int], counts: Counts
) -> dict[str, int]:
    cohort, sent = source.cohort, data.patients
    stored = load_patients(cohort.patients.all(), load_variables(cohort))
    is_new = ~sent.index.isin(stored.index)
    new = pd.DataFrame({"code": sent.index[is_new], "cohort_id": cohort.pk, "source_id": source.pk})
    bulk.insert(Patient, new)
    ids = dict(cohort.patients.values_list("code", "pk"))

    differs = sent.notna() & (sent != stored.reindex(sent.index)[sent.columns])
    changed = differs.any(axis="columns")
    details = []
    for code, cells in sent.where(differs)[changed].to_dict("index").items():
        values = {name: value for name, value in cells.items() if pd.notna(value)}
        end = values.pop("followup_end", None)
        attributes = {variable_ids[name]: value for name, value in values.items()}
        details.append(
            Details(patient_id=ids[code], source=source, followup_end=end, attributes=attributes)
        )
    Details.objects.bulk_create(details)
    counts.patients, counts.updated_patients = len(new), int((changed & ~is_new).sum())
    return ids


def _store_readings(
    data: CohortData,
    source: Import,
    patient_ids: dict[str, int],
    variable_ids: dict[str, int],
    counts: Counts,
) -> None:
    if data.readings.empty:
        return
    sent = data.readings.assign(source_id=source.pk, set_aside=False)
    for name, at in sent.groupby("variable").indices.items():
        implausible = data.variables[name].is_implausible(sent["number"].to_numpy()[at])
        sent.loc[at[implausible], "set_aside"] = True
    sent["patient_id"] = sent.pop("patient").map(patient_ids)
    sent["variable_id"] = sent.pop("variable").map(variable_ids)
    sent["repeat"] = sent.groupby(SAME_LINE, dropna=False, sort=False).cumcount()

    period = int(sent["step"].min()), int(sent["step"].max())
    nearby = Reading.objects.filter(patient__cohort=source.cohort, step__range=period)
    stored = bulk.select(nearby, **READING, repeat="int64", source_id="int64")
    holder = _holder(sent, stored, [*SAME_LINE, "repeat"], source)
    new = sent[holder.isna()]
    bulk.insert(Reading, new)
    counts.readings, counts.known_readings = len(new), len(sent) - len(new)
    counts.set_aside = int(new["set_aside"].sum())


def _store_events(
    data: CohortData, source: Import, patient_ids: dict[str, int], counts: Counts
) -> None:
    sent = data.events.assign(source_id=source.pk)
    sent["patient_id"] = sent.pop("patient").map(patient_ids).astype("int64")
    stored = load_events(source.cohort.patients.all())
    is_new = _holder(sent, stored, SAME_EVENT, source).isna()
    new_end = _holder(sent, stored, [*SAME_EVENT, "end"], source).isna() & sent["end"].notna()
    bulk.insert(Event, sent[is_new | new_end])
    counts.events, counts.updated_events = int(is_new.sum()), int((new_end & ~is_new).sum())


def _holder(sent: pd.DataFrame, stored: pd.DataFrame, same: list[str], source: Import) -> pd.Series:
    """For each sent record, the earlier import that holds it, which `source` then overlaps."""
    known = stored[[*same, "source_id"]].drop_duplicates(same)
    holder = sent[same].merge(known, on=same, how="left")["source_id"]
    source.overlaps.add(*holder.dropna().astype(int).unique().tolist())
    return holder
