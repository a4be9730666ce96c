"""A smooth estimate of each row's risk, which rules can follow with less luck than outcomes."""

import numpy as np
from numpy.typing import NDArray

from patients.data import Floats, Integers, Mask
from rules.learning.bits import Bits, count_both, unpack
from rules.learning.pool import Pool
from rules.learning.search import sums

# The part of a clause's rarity that its evidence must exceed.
DOUBT = 0.3
MOST_FAMILIES = 30
# A clause is in its family's ramp if it has this part of the best one's evidence.
RAMP = 0.65
RIDGE = 0.2
# The ridge is so many times harder still on a column that never changes within a patient.
TRAIT_RIDGE = 20

Columns = NDArray[np.float32]


class RiskModel:
    """Ridge logistic regression on the families that tell most on their own on `rows`.

    A family is one column: the share of its better clauses that hold, so a ramp and not a step.
    The weaker its evidence and the more it is a trait, the harder the ridge holds it back.

    `families` are all that tell anything, best first, and `raising` those that raise the model's
    risk. `log_odds` runs over all of the pool's rows, and `trait` over its families.
    """

    def __init__(self, pool: Pool, rows: Bits) -> None:
        self.pool = pool
        self.rows_per_event, self.evidence = rows_per_event(pool, rows), evidence(pool, rows)
        starts = np.flatnonzero(np.diff(pool.family, prepend=-1))
        net = np.maximum.reduceat(self.evidence - DOUBT * pool.rarity, starts)
        order = np.argsort(-net, kind="stable")[: (net > 0).sum()]
        self.families = pool.family[starts[order]]
        used, strength = self.families[:MOST_FAMILIES], net[order[:MOST_FAMILIES]]

        columns, known = self._columns(used), unpack(rows, len(pool.patient))
        seen = columns.compress(known, 1)
        self.trait = np.zeros(len(starts))
        self.trait[used] = between_patients(seen[:-1], pool.patient[known]) ** 2
        ridge = RIDGE * self.rows_per_event * strength[:1] / strength
        ridge *= 1 + TRAIT_RIDGE * self.trait[used]
        weights = fit_logistic(seen, pool.is_positive[known], np.append(ridge, 1e-6))
        self.raising, self.log_odds = used[weights[:-1] > 0], _weighted(weights, columns)

    def _columns(self, families: Integers) -> Columns:
        count = len(self.pool.patient)
        columns = np.ones((len(families) + 1, count), dtype=np.float32)
        for column, family in zip(columns, families, strict=False):
            clauses = np.flatnonzero(self.pool.family == family)
            better = clauses[self.evidence[clauses] >= RAMP * self.evidence[clauses].max()]
            holding = unpack(self.pool.candidates.bits[better[:255]], count).view(np.uint8)
            column[:] = holding.sum(axis=0, dtype=np.uint8) / np.float32(len(holding))
        return columns


def rows_per_event(pool: Pool, rows: Bits) -> float:
    """The rows before one event are one observation, not several."""
    return max(count_both(rows, pool.positive), 1) / max(pool.support(rows)[0], 1)


def evidence(pool: Pool, rows: Bits) -> Floats:
    """For each clause, the log likelihood ratio that it raises the risk on these rows."""
    positives, every = count_both(rows, pool.positive), np.arange(len(pool.family))
    (hits,), (size,) = sums(pool.candidates.bits, every, rows[None], pool.outcomes)
    expected = size * positives / max(count_both(rows, rows), 1)
    ratio = _times_log(hits, expected) + _times_log(positives - hits, positives - expected)
    return np.where(hits > expected, ratio / rows_per_event(pool, rows), 0)


def between_patients(columns: Columns, patient: Integers) -> Floats:
    """The share of each column's variance that lies between patients, beyond that of chance.

    With one row for each patient it is 0, because nothing is then counted twice.
    """
    runs = np.flatnonzero(np.diff(patient, prepend=-1))
    sizes = np.bincount(patient)
    centred = columns - columns.mean(axis=1, keepdims=True)
    totals = np.zeros((len(sizes), len(columns)))
    np.add.at(totals, patient[runs], np.add.reduceat(centred, runs, axis=1).T)
    between = (totals[sizes > 0] ** 2 / sizes[sizes > 0, None]).sum(axis=0)
    share = between / (np.einsum("in,in->i", centred, centred) + 1e-9)
    return np.asarray(np.maximum(share - np.count_nonzero(sizes) / max(len(patient), 1), 0))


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
