"""A smooth estimate of each row's risk, which rules can follow with less luck than outcomes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from patients.data import Floats, Integers, Mask
from rules.learning.bits import Bits, unpack
from rules.learning.pool import Pool
from rules.learning.search import sums

MOST_FAMILIES = 30
# The part of a clause's rarity that its evidence must exceed.
DOUBT = 0.3
RIDGE = 0.5
RULE_RIDGE = 1
EVIDENCE = 1
KEEP = 0.5

Columns = NDArray[np.float32]


def telling_families(pool: Pool, rows: Bits, rows_per_event: float) -> list[tuple[float, Integers]]:
    """The families that tell most on their own: each one's evidence, and its better clauses."""
    everything = np.arange(len(pool.family))
    (hits,), (size,) = sums(pool.candidates.bits, everything, rows[None], pool.outcomes)
    positives, total = (int(np.bitwise_count(part).sum()) for part in (rows & pool.positive, rows))
    expected = size * positives / total
    ratio = _times_log(hits, expected) + _times_log(positives - hits, positives - expected)
    # The rows before one event are one observation, not several.
    evidence = np.where(hits > expected, ratio / rows_per_event, 0)
    starts = np.flatnonzero(np.diff(pool.family, prepend=-1))
    best = np.maximum.reduceat(evidence - DOUBT * pool.rarity, starts)
    found = []
    for family in np.argsort(-best, kind="stable")[: min(MOST_FAMILIES, (best > 0).sum())]:
        clauses = np.flatnonzero(pool.family == pool.family[starts[family]])
        found.append((best[family], clauses[evidence[clauses] >= KEEP * evidence[clauses].max()]))
    return found


def log_odds(
    pool: Pool,
    rows: Bits,
    families: list[tuple[float, Integers]],
    rules: Sequence[Bits],
    rows_per_event: float,
) -> Floats:
    """For all of the pool's rows, by a ridge logistic model that is fitted on `rows`.

    A family is one column, the share of its clauses that hold: a ramp instead of a step. The
    `rules` are columns too, and bring in what holds only in combination.
    """
    count = len(pool.patient)
    sets = [*(pool.candidates.bits[clauses] for _, clauses in families), *(r[None] for r in rules)]
    columns = np.ones((len(sets) + 1, count), dtype=np.float32)
    for column, bits in zip(columns, sets, strict=False):
        column[:] = unpack(bits, count).sum(axis=0, dtype=np.uint16) / np.float32(len(bits))
    ridge = [RIDGE * (families[0][0] / evidence) ** EVIDENCE for evidence, _ in families]
    ridge += [RULE_RIDGE] * len(rules)
    known, positive = unpack(rows, count), unpack(pool.positive, count)
    penalty = rows_per_event * np.array([*ridge, 1e-6])
    return _weighted(fit_logistic(columns.compress(known, 1), positive[known], penalty), columns)


def fit_logistic(columns: Columns, positive: Mask, penalty: Floats) -> Floats:
    """Newton's method; the last column is all ones.

    `einsum` stands in for BLAS, whose own threads would fight the folds' for the cores.
    """
    weights = np.zeros(len(columns))
    weights[-1] = np.log((positive.sum() + 0.5) / ((~positive).sum() + 0.5))
    odds = _weighted(weights, columns)
    for _ in range(15):
        risk = chance(odds).astype(np.float32)
        slope = np.einsum("in,n->i", columns, positive - risk) - penalty * weights
        curvature = np.einsum("in,jn->ij", columns * (risk * (1 - risk)), columns)
        step = np.linalg.solve(curvature + np.diag(penalty), slope)
        change = _weighted(step, columns)
        largest = np.abs(change).max()
        # A whole step overshoots where events are rare.
        damping = 3 / max(largest, 3)
        weights, odds = weights + damping * step, odds + damping * change
        if largest < 0.1:
            break
    return weights


def chance(odds: Floats) -> Floats:
    return (1 + np.tanh(odds / 2)) / 2


def _weighted(weights: Floats, columns: Columns) -> Floats:
    return np.asarray(np.einsum("i,in->n", weights.astype(np.float32), columns), dtype=float)


def _times_log(seen: Floats, expected: Floats) -> Floats:
    return seen * np.log((seen + 1e-6) / (expected + 1e-6))
