"""Two risk vectors over the same rows, compared on the same resamples of patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.figures import RESAMPLES, Interval, _resamples, _widened
from patients.data import Floats, Integers, Mask

# Resamples at a time, which bounds the memory.
BATCH = 100
# Each fold trains the models that judge the others, so a chance likeness of two patients counts
# twice. Resampling finished predictions sees it once, and so as little as half of the variance.
STRETCH = 2**0.5


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Estimate":
        return cls(fields["value"], Interval(**fields["interval"]))


@dataclass(frozen=True)
class Paired:
    """`difference` is `shorter` less `all_groups`. `p` is two-sided, for no difference."""

    shorter: Estimate
    all_groups: Estimate
    difference: Estimate
    p: float

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Paired":
        estimates = (Estimate.from_dict(fields[n]) for n in ("shorter", "all_groups", "difference"))
        shorter, all_groups, difference = estimates
        return cls(shorter, all_groups, difference, fields["p"])


def auroc(score: Floats, positive: Mask) -> float:
    """A tenth of the time of scikit-learn's, which counts when each subset needs eleven."""
    others, scores = np.sort(score[~positive]), score[positive]
    beaten = others.searchsorted(scores).sum() + others.searchsorted(scores, side="right").sum()
    return float(beaten / (2 * len(others) * len(scores)))


class Resampler:
    """Each figure is worked out on the patients as they are, and then on each resample."""

    def __init__(self, positive: Mask, patient: Integers) -> None:
        self.positive = positive
        present, self.patient = np.unique(patient, return_inverse=True)
        self.drawn = np.column_stack([np.ones(len(present)), _resamples(len(present))])

    def auroc(self, shorter: Floats, all_groups: Floats) -> Paired:
        pairs = self._by_patient(self.positive) @ self.drawn
        pairs *= self._by_patient(~self.positive) @ self.drawn
        return _paired(self._pairs_in_order(shorter), self._pairs_in_order(all_groups), pairs)

    def share(self, shorter: Mask, all_groups: Mask, among: Mask) -> Paired:
        ours, theirs, whole = (
            self._by_patient(rows) for rows in (shorter & among, all_groups & among, among)
        )
        return _paired(ours @ self.drawn, theirs @ self.drawn, whole @ self.drawn, whole)

    def _by_patient(self, rows: Mask) -> Integers:
        return np.bincount(self.patient[rows], minlength=len(self.drawn))

    def _pairs_in_order(self, score: Floats) -> Floats:
        """The pairs of a positive row and a lower negative one. A tie counts half."""
        from scipy.sparse import csr_array

        # Negative rows between the same two positive scores share a rank.
        levels = np.unique(score[self.positive])
        rank = levels.searchsorted(score) + levels.searchsorted(score, side="right")
        shape = (2 * len(levels) + 1, len(self.drawn))
        positives, negatives = (
            csr_array((np.ones(rows.sum()), (rank[rows], self.patient[rows])), shape)
            for rows in (self.positive, ~self.positive)
        )
        totals = []
        for drawn in np.array_split(self.drawn, RESAMPLES // BATCH, axis=1):
            level = negatives @ drawn
            totals.append(((positives @ drawn) * (level.cumsum(axis=0) - level / 2)).sum(axis=0))
        return np.concatenate(totals)


def _paired(ours: Floats, theirs: Floats, whole: Floats, counted: Integers | None = None) -> Paired:
    """The first of each array is the observed total. `counted` makes a share's ends exact."""
    defined = whole > 0
    shorter, all_groups, gain = (
        _stretched(part[defined] / whole[defined]) for part in (ours, theirs, ours - theirs)
    )
    rarer_side = min(int((gain[1:] <= 0).sum()), int((gain[1:] >= 0).sum()))
    return Paired(
        _estimate(shorter.clip(0, 1), counted),
        _estimate(all_groups.clip(0, 1), counted),
        _estimate(gain.clip(-1, 1), None),
        min(1.0, 2 * (rarer_side + 1) / len(gain)),
    )


def _stretched(values: Floats) -> Floats:
    return np.asarray(values[0] + STRETCH * (values - values[0]))


def _estimate(values: Floats, counted: Integers | None) -> Estimate:
    interval = Interval(*np.quantile(values[1:], [0.025, 0.975]).tolist())
    return Estimate(float(values[0]), interval if counted is None else _widened(interval, counted))
