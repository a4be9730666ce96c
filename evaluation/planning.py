"""What a committee asks beyond the headline: subgroups, other costs, and the size of a trial."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evaluation.figures import Figures, Interval, Scorer
from patients.data import Mask, Type, fold, format_number

Z = 1.96
MOST_CATEGORIES = 12
MISS_COSTS = (1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Subgroup:
    attribute: str
    value: str
    figures: Figures


@dataclass(frozen=True)
class CostAt:
    miss_cost: float
    cost: float
    never_alert_cost: float


@dataclass(frozen=True)
class SampleSize:
    """Enough to know both precision and the share of events caught within `margin`."""

    margin: float
    events: int
    alerts: int
    patients: int


def subgroups(scorer: Scorer, fired: Mask) -> list[Subgroup]:
    """By each attribute: its categories, or for a number the two sides of its median."""
    return [
        Subgroup(info.title, value, scorer.among(members).figures(fired, intervals=True))
        for name, info in scorer.table.variables.items()
        if info.is_attribute and info.type is not Type.TEXT
        for value, members in _divide(scorer, name)
        if (members & scorer.patients).any()
    ]


def costs(figures: Figures) -> list[CostAt]:
    return [
        CostAt(ratio, figures.fp + ratio * figures.fn, ratio * (figures.tp + figures.fn))
        for ratio in sorted({*MISS_COSTS, figures.miss_cost})
    ]


def sample_size(figures: Figures, margin: float) -> SampleSize | None:
    """For patients like these, followed for as long. `None` with no event or no alert to go by."""
    if not (figures.events and figures.alerts and figures.intervals):
        return None
    intervals = figures.intervals
    events = _needed(
        figures.events_caught, figures.events, intervals.share_of_events_caught, margin
    )
    alerts = _needed(figures.tp, figures.alerts, intervals.precision, margin)
    scale = max(events / figures.events, alerts / figures.alerts)
    return SampleSize(margin, events, alerts, math.ceil(scale * figures.patients))


def _needed(part: int, whole: int, interval: Interval | None, margin: float) -> int:
    # Agresti and Coull's estimate, so that none or all of a few does not ask for no trial at all.
    share = (part + 2) / (whole + 4)
    variance = share * (1 - share)
    # A patient's events and alerts resemble each other. The resampled interval shows by how much.
    resampled = ((interval.high - interval.low) / (2 * Z)) ** 2 if interval else 0
    design_effect = max(1, resampled / (variance / whole))
    return math.ceil(Z**2 * variance / margin**2 * design_effect)


def _divide(scorer: Scorer, attribute: str) -> Iterator[tuple[str, Mask]]:
    table = scorer.table
    values = table.attribute(attribute)
    if table.variables[attribute].type is Type.CATEGORY:
        categories = table.data.categories(attribute)
        if len(categories) > MOST_CATEGORIES:
            return
        folded = values.map(fold, na_action="ignore")
        yield from ((name, (folded == fold(name)).to_numpy()) for name in categories)
    elif values.notna().any():
        middle = float(np.quantile(values.dropna(), 0.5, method="lower"))
        yield f"up to {format_number(middle)}", (values <= middle).to_numpy()
        yield f"above {format_number(middle)}", (values > middle).to_numpy()
    yield "unknown", values.isna().to_numpy()
