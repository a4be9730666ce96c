"""A cohort at a glance: who is in it, how much they report, and what happened to them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from django.db.models import Count, Max, Min

from core.formats import number
from patients.bulk import select
from patients.data import Type, VariableInfo, fold, round_step
from patients.loading import load_events, load_patients, load_variables
from patients.models import Cohort, Reading
from patients.snapshots import until_changed
from patients.vocabulary import Vocabulary

MOST_BARS = 10


@dataclass(frozen=True)
class Bar:
    label: str
    count: int


@dataclass(frozen=True)
class Chart:
    title: str
    counts: str
    note: str
    bars: list[Bar]
    is_histogram: bool = False

    @property
    def highest(self) -> int:
        return max((bar.count for bar in self.bars), default=0)


@dataclass(frozen=True)
class Summary:
    patients: int
    rows: int
    readings: int
    set_aside: int
    events: int
    patients_with_events: int
    first_day: date | None
    last_day: date | None
    demographics: list[Chart]
    reporting: list[Chart]
    outcomes: list[Chart]


@until_changed
def summarise(cohort: Cohort) -> Summary:
    variables = load_variables(cohort)
    patients = load_patients(cohort.patients.all(), variables)
    readings = Reading.objects.filter(patient__in=cohort.patients.all())
    diary = select(
        readings.filter(set_aside=False)
        .values("patient")
        .annotate(
            readings=Count("*"),
            rows=Count("step", distinct=True),
            first=Min("step"),
            last=Max("step"),
        ),
        **dict.fromkeys(["readings", "rows", "first", "last"], "int64"),
    )
    records = load_events(cohort.patients.all())
    words = Vocabulary(cohort.clock, sorted(records["type"].unique()))
    events = records.drop_duplicates(["patient_id", "step"]).groupby("patient_id").size()

    def for_everyone(counts: pd.Series) -> pd.Series:
        return counts.reset_index(drop=True).reindex(range(len(patients)), fill_value=0)

    period = [diary["first"].min(), diary["last"].max()] if len(diary) else []
    first_day, last_day = cohort.clock.starts_of(period).date if period else (None, None)
    return Summary(
        patients=len(patients),
        rows=int(diary["rows"].sum()),
        readings=int(diary["readings"].sum()),
        set_aside=Reading.objects.filter(variable__cohort=cohort, set_aside=True).count(),
        events=int(events.sum()),
        patients_with_events=len(events),
        first_day=first_day,
        last_day=last_day,
        demographics=describe_patients(patients, variables),
        reporting=[
            _histogram(f"Diary {words.row}s per patient", for_everyone(diary["rows"])),
            _histogram("Readings per patient", for_everyone(diary["readings"])),
        ],
        outcomes=[
            _categories(f"{words.event.capitalize()}s by type", records["type"], f"{words.event}s"),
            _histogram(f"{words.event.capitalize()}s per patient", for_everyone(events)),
        ],
    )


def describe_patients(patients: pd.DataFrame, variables: Mapping[str, VariableInfo]) -> list[Chart]:
    return [
        _attribute_chart(info, patients[name])
        for name, info in variables.items()
        if info.is_attribute and info.type is not Type.TEXT
    ]


def _attribute_chart(info: VariableInfo, values: pd.Series) -> Chart:
    if info.type is Type.NUMBER:
        title = f"{info.title} ({info.unit})" if info.unit else info.title
        return _histogram(title, values.mask(info.is_implausible(values)))
    return _categories(info.title, values, "patients")


def _categories(title: str, values: pd.Series, counts: str) -> Chart:
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for value, count in values.value_counts().items():
        spellings[fold(value)][value] = count
    bars = [Bar(min(same), sum(same.values())) for _, same in sorted(spellings.items())]
    bars.sort(key=lambda bar: -bar.count)
    if len(bars) > MOST_BARS:
        rest = bars[MOST_BARS - 1 :]
        bars[MOST_BARS - 1 :] = [Bar(f"{len(rest)} others", sum(bar.count for bar in rest))]
    return Chart(title, counts, _unknown(values), bars)


def _histogram(title: str, values: pd.Series) -> Chart:
    known = values.dropna().to_numpy(float)
    if not len(known):
        return Chart(title, "patients", _unknown(values), [])
    whole = bool((known % 1 == 0).all())
    width = round_step(max(np.ptp(known) / (MOST_BARS - 1), 1 if whole or not np.ptp(known) else 0))
    bins = np.floor((known / width).round(9))
    bars = []
    for position, count in enumerate(np.bincount((bins - bins.min()).astype(int))):
        low = (bins.min() + position) * width
        ends = dict.fromkeys(number(end, 4) for end in (low, low + width - whole))
        bars.append(Bar("–".join(ends), int(count)))
    note = f"Mean {number(known.mean())}, median {number(np.median(known))}. {_unknown(values)}"
    return Chart(title, "patients", note.strip(), bars, is_histogram=True)


def _unknown(values: pd.Series) -> str:
    return f"Unknown for {missing:,}." if (missing := values.isna().sum()) else ""
