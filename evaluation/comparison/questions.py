"""Other questions than the study's own: for the grid, and for a network with several outcomes."""

import numpy as np

from evaluation.labels import label
from patients.clock import Clock, Duration
from patients.data import Mask
from patients.table import Table

HORIZONS = {
    "30min": ("1h", "3h", "6h", "12h", "24h"),
    "1h": ("1h", "3h", "6h", "12h", "24h"),
    "1d": ("1d", "3d", "7d", "14d"),
    "7d": ("7d", "14d", "28d"),
}
MOST_TYPES = 5


def usual_horizons(clock: Clock, own: Duration) -> list[Duration]:
    return sorted({own, *map(Duration.parse, HORIZONS[clock.step])})


def usual_definitions(table: Table, own: list[str]) -> list[list[str]]:
    """The study's event types, all of them together, and each of the commonest alone."""
    counts = table.data.events["type"].value_counts().sort_index()
    types = list(counts[counts > 0].sort_values(ascending=False, kind="stable").index)
    found = [sorted(own), sorted(types), *([name] for name in types[:MOST_TYPES])]
    return [each for at, each in enumerate(found) if each not in found[:at]]


def more_outcomes(table: Table, own: list[str], horizon: Duration) -> list[Mask]:
    """The other definitions, and shorter horizons: a longer one could pass the follow-up."""
    nearer = [h for h in (Duration(0), *usual_horizons(table.clock, horizon)) if h < horizon]
    outcomes = [label(table, each).positive for each in nearer]
    for types in usual_definitions(table, own)[1:]:
        other = Table(table.data, types)
        outcomes.append(np.isin(table.key, other.key[label(other, horizon).positive]))
    return outcomes
