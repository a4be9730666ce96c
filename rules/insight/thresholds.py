"""What a rule would catch at each position of one threshold."""

from dataclasses import dataclass

import numpy as np

from core.errors import Refusal
from evaluation.figures import Scorer
from patients.data import Floats, Mask, round_step
from patients.features import Feature, feature_values
from patients.table import Table
from rules.evaluator import at_least
from rules.insight.scoring import firing
from rules.language.structure import Clause, Comparison, Group, Path, Rule

MOST_POSITIONS = 40


@dataclass(frozen=True)
class Position:
    """The shares are of the reported positive, and other, rows whose value is nearest this one."""

    value: float
    share_of_positive: float
    share_of_other: float
    events_caught: int
    alerts: int


def typical_value(scorer: Scorer, feature: Feature) -> float:
    """A round starting point for a new threshold."""
    values = feature_values(scorer.table, feature)
    seen = values.value[scorer.rows[values.row]]
    if not len(seen):
        return 0
    grid = scorer.table.remember(_grid, (scorer, feature))
    return float(grid[np.abs(grid - np.median(seen)).argmin()])


def sweep(scorer: Scorer, rule: Rule, path: Path) -> list[Position]:
    """Empty unless the clause at `path` is a greater-than or less-than with values to go by."""
    members, clause = rule.clauses, None
    for position in path:
        if position >= len(members):
            raise Refusal(f"The rule has no clause at {list(path)}.")
        clause = members[position]
        members = clause.clauses if isinstance(clause, Group) else ()
    if not isinstance(clause, Comparison) or clause.threshold.operator[0] not in "<>":
        return []
    table, sign = scorer.table, clause.threshold.operator
    grid = table.remember(_grid, (scorer, clause.feature))
    if len(grid) < 2:
        return []

    # With values turned so that higher always fires, each row fires up to a level of its own.
    turn = 1 if sign[0] == ">" else -1
    extreme, shares = table.remember(_distribution, (scorer, clause.feature, turn))
    whole = Group(len(rule.clauses), rule.clauses)
    rows = np.flatnonzero(_given(whole, path, True, table) & scorer.rows)
    level = np.where(_given(whole, path, False, table)[rows], np.inf, extreme[rows])
    bounds = np.stack([scorer.labels.event_start, scorer.labels.event_end], 1)[scorer.events]
    bounds = rows.searchsorted(bounds)
    bounds = bounds[bounds[:, 0] < bounds[:, 1]]
    by_event = np.maximum.reduceat(np.append(level, -np.inf), bounds.ravel())[::2]

    def reaching(levels: Floats) -> list[int]:
        ordered = np.sort(levels[levels > -np.inf])
        below = ordered.searchsorted(turn * grid, side="left" if "=" in sign else "right")
        return list((len(ordered) - below).tolist())

    return list(map(Position, grid.tolist(), *shares, reaching(by_event), reaching(level)))


def _given(clause: Clause, path: Path, outcome: bool, table: Table) -> Mask:
    """Where the clause holds, supposing that the part at `path` has this outcome everywhere."""
    if not path:
        return np.full(len(table), outcome)
    assert isinstance(clause, Group)
    members = [
        _given(member, path[1:], outcome, table)
        if position == path[0]
        else firing(table, [Rule((member,))])
        for position, member in enumerate(clause.clauses)
    ]
    return at_least(clause.needed, members)


def _distribution(
    table: Table, of: tuple[Scorer, Feature, int]
) -> tuple[Floats, list[list[float]]]:
    scorer, feature, turn = of
    values, grid = feature_values(table, feature), table.remember(_grid, (scorer, feature))
    extreme = np.full(len(table), -np.inf)
    np.maximum.at(extreme, values.row, turn * values.value)
    reported = scorer.rows & (extreme > -np.inf)
    edges, positive = (grid[1:] + grid[:-1]) / 2, scorer.labels.positive
    counts = (
        np.bincount(edges.searchsorted(turn * extreme[reported & side]), minlength=len(grid))
        for side in (positive, ~positive)
    )
    return extreme, [(count / max(count.sum(), 1)).tolist() for count in counts]


def _grid(table: Table, of: tuple[Scorer, Feature]) -> Floats:
    """Evenly spaced round values over all but the rarest readings, and all before events."""
    scorer, feature = of
    values = feature_values(table, feature)
    seen = values.value[scorer.rows[values.row]]
    if not len(seen) or seen.min() == seen.max():
        return seen[:1]
    before = values.value[(scorer.rows & scorer.labels.positive)[values.row]]
    ends = np.concatenate([np.quantile(part, [0.01, 0.99]) for part in (seen, before) if len(part)])
    low, high = (ends.min(), ends.max()) if np.ptp(ends) else (seen.min(), seen.max())
    finest = next((10.0**-n for n in range(3) if (seen.round(n) == seen).all()), 0)
    step = round_step(max((high - low) / MOST_POSITIONS, finest))
    return np.asarray((np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step).round(9))
