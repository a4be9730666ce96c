"""How complete and how believable a cohort's data is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from patients.clock import Duration
from patients.data import CohortData, Floats, Type, VariableInfo
from patients.models import Cohort
from patients.snapshots import Snapshot, until_changed
from patients.table import Table

WINDOW = Duration.parse("3d")
EXAMPLES = 3
# An outlier lies this many times the span of the middle 90% beyond it. Quartiles would not do:
# most days have no symptom, and every fever would be one.
SPANS = 2
FEWEST_VALUES = 20


@dataclass(frozen=True)
class UnannouncedEvent:
    """`id` is the patient's id in the API."""

    id: int
    patient: str
    time: datetime
    type: str


@dataclass(frozen=True)
class Extreme:
    id: int
    patient: str
    value: float


@dataclass(frozen=True)
class VariableQuality:
    """`missing` of `among` rows lack it, or for an attribute, patients. `extremes` has examples."""

    name: str
    title: str
    unit: str
    is_attribute: bool
    missing: int
    among: int
    lowest: float | None
    highest: float | None
    set_aside: int
    outliers: int
    extremes: list[Extreme]

    @property
    def missing_share(self) -> float | None:
        return self.missing / self.among if self.among else None


@dataclass(frozen=True)
class Quality:
    """`unannounced` are the events with no reading in the `window` before their own step."""

    patients: int
    patients_without_diary: int
    events: int
    window: str
    unannounced: list[UnannouncedEvent]
    set_aside: int
    outliers: int
    variables: list[VariableQuality]


@until_changed
def assess(cohort: Cohort) -> Quality:
    snapshot = Snapshot(cohort)
    data, ids, table = snapshot.data, snapshot.ids, Table(snapshot.data)
    window = max(WINDOW, data.clock.length)
    events = data.events.drop_duplicates(["patient", "step"])
    keys = table.keys_of(events)
    is_bare = table.key.searchsorted(keys) == table.key.searchsorted(
        keys - data.clock.steps_in(window)
    )
    positions = data.readings.groupby("variable", observed=True).indices
    variables = [
        _of_variable(info, *_values(data, info, positions.get(name, [])), table, ids)
        for name, info in data.variables.items()
    ]
    return Quality(
        patients=len(data.patients),
        patients_without_diary=len(data.patients) - len(np.unique(table.patient)),
        events=len(events),
        window=window.in_words,
        unannounced=[
            UnannouncedEvent(ids[e.patient], e.patient, e.time.to_pydatetime(), e.type)
            for e in events[is_bare].itertuples()
        ],
        set_aside=sum(each.set_aside for each in variables),
        outliers=sum(each.outliers for each in variables),
        variables=sorted(
            variables, key=lambda each: (-each.set_aside - each.outliers, each.missing_share or 0)
        ),
    )


def _values(data: CohortData, info: VariableInfo, positions: list[int]) -> tuple[Floats, Any]:
    """Its numbers, and whose they are. Those of context are nobody's."""
    if info.type is not Type.NUMBER:
        return np.empty(0), []
    if info.is_context:
        return data.context["number"][data.context["variable"] == info.name].to_numpy(), []
    if info.is_attribute:
        return data.patients[info.name].to_numpy(), data.patients.index
    return data.readings["number"].to_numpy()[positions], data.readings["patient"].array[positions]


def _of_variable(
    info: VariableInfo, numbers: Floats, patients: Any, table: Table, ids: dict[str, int]
) -> VariableQuality:
    if info.is_attribute:
        among, reported = len(table.patients), int(table.attribute(info.name).notna().sum())
    else:
        among, reported = len(table), int(table.where(table.values(info.name).row).sum())
    set_aside = info.is_implausible(numbers)
    used = numbers[~set_aside & ~np.isnan(numbers)]
    low, high = np.quantile(used, [0.05, 0.95]) if len(used) else (np.nan, np.nan)
    beyond = np.maximum(low - numbers, numbers - high)
    # Within a range that someone has set, a rare value is a sick patient and no slip of the pen.
    is_judged = len(used) >= FEWEST_VALUES and high > low and None in (info.min, info.max)
    outlying = ~set_aside & (beyond > SPANS * (high - low)) & is_judged
    doubtful = np.flatnonzero(set_aside | outlying)
    worst = doubtful[np.argsort(-beyond[doubtful], kind="stable")]
    return VariableQuality(
        name=info.name,
        title=info.title,
        unit=info.unit,
        is_attribute=info.is_attribute,
        missing=among - reported,
        among=among,
        lowest=float(used.min()) if len(used) else None,
        highest=float(used.max()) if len(used) else None,
        set_aside=int(set_aside.sum()),
        outliers=int(outlying.sum()),
        extremes=[
            Extreme(ids[patients[at]], patients[at], float(numbers[at]))
            for at in worst[: 0 if info.is_context else EXAMPLES].tolist()
        ],
    )
