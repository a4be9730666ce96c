"""A smooth estimate of each row's risk, which rules can follow with less luck than outcomes."""

import numpy as np
from numpy.typing import NDArray

from patients.data import Floats, Integers, Mask
from rules.learning.bits import Bits, count_both, unpack
from rules.learning.pool import Pool
from rules.learning.search import sums

# The part of a clause's rarity that its evidence must exceed.
DOUBT = 0.3
RIDGE = 0.3

Columns = NDArray[np.float32]


class RiskModel:
    """Ridge logistic regression on the `size` families that tell most on their own on `rows`.

    A family is one column: the share of its better clauses that hold, so a ramp and not a step.
    The weaker its evidence, the harder the ridge holds it back.
    """

    def __init__(self, pool: Pool, rows: Bits) -> None:
        self.pool, self.rows = pool, rows
        positives = count_both(rows, pool.positive)
        # The rows before one event are one observation, not several.
        self.rows_per_event = max(positives, 1) / max(pool.support(rows)[0], 1)
        every = np.arange(len(pool.family))
        (hits,), (size,) = sums(pool.candidates.bits, every, rows[None], pool.outcomes)
        expected = size * positives / max(count_both(rows, rows), 1)
        ratio = _times_log(hits, expected) + _times_log(positives - hits, positives - expected)
        self.evidence = np.where(hits > expected, ratio / self.rows_per_event, 0)
        starts = np.flatnonzero(np.diff(pool.family, prepend=-1))
        net = np.maximum.reduceat(self.evidence - DOUBT * pool.rarity, starts)
        order = np.argsort(-net, kind="stable")[: (net > 0).sum()]
        self.families, self.strength = pool.family[starts[order]], net[order]
        self._fitted: dict[int, Floats] = {}

    def clauses(self, size: int) -> Integers:
        return np.flatnonzero(np.isin(self.pool.family, self.families[:size]))

    def log_odds(self, size: int) -> Floats:
        """For all of the pool's rows."""
        size = min(size, len(self.families))
        if size not in self._fitted:
            count = len(self.pool.patient)
            columns = np.ones((size + 1, count), dtype=np.float32)
            for column, family in zip(columns, self.families[:size], strict=False):
                clauses = np.flatnonzero(self.pool.family == family)
                better = clauses[self.evidence[clauses] >= self.evidence[clauses].max() / 2]
                holding = unpack(self.pool.candidates.bits[better[:255]], count).view(np.uint8)
                column[:] = holding.sum(axis=0, dtype=np.uint8) / np.float32(len(holding))
            ridge = RIDGE * self.rows_per_event * self.strength[:1] / self.strength[:size]
            known = unpack(self.rows, count)
            positive = self.pool.is_positive[known]
            weights = fit_logistic(columns.compress(known, 1), positive, np.append(ridge, 1e-6))
            self._fitted[size] = _weighted(weights, columns)
        return self._fitted[size]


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
        curvature, variance = np.empty((len(columns), len(columns))), risk * (1 - risk)
        for at, column in enumerate(columns):
            half = np.einsum("in,n->i", columns[at:], column * variance)
            curvature[at, at:] = curvature[at:, at] = half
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
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


def _weighted(weights: Floats, columns: Columns) -> Floats:
    return np.asarray(np.einsum("i,in->n", weights.astype(np.float32), columns), dtype=float)


def _times_log(seen: Floats, expected: Floats) -> Floats:
    return seen * np.log((seen + 1e-6) / (expected + 1e-6))
