"""Two risk vectors over the same rows, compared on the same resamples of patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.figures import Interval, Scorer, resamples, widened
from evaluation.ranking import Ranking, estimate
from patients.data import Floats, Integers, Mask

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
    """With no resamples and no checks, since a search needs thousands."""
    others, scores = np.sort(score[~positive]), score[positive]
    beaten = others.searchsorted(scores).sum() + others.searchsorted(scores, side="right").sum()
    return float(beaten / (2 * len(others) * len(scores)))


def paired_auroc(scorer: Scorer, shorter: Floats, all_groups: Floats) -> Paired:
    return _paired(Ranking(scorer, shorter).auroc, Ranking(scorer, all_groups).auroc)


def paired_share(scorer: Scorer, shorter: Mask, all_groups: Mask, among: Mask) -> Paired:
    """The share of the rows `among` on which each holds."""
    patient, among = scorer.table.patient, among & scorer.rows
    counts = np.array(
        [
            np.bincount(patient[rows], minlength=len(scorer.patients))[scorer.patients]
            for rows in (shorter & among, all_groups & among, among)
        ]
    )
    totals = np.column_stack([counts.sum(axis=1), counts @ resamples(counts.shape[1])])
    ours, theirs, whole = totals[:, totals[2] > 0]
    return _paired(ours / whole, theirs / whole, counts[2])


def _paired(ours: Floats, theirs: Floats, counted: Integers | None = None) -> Paired:
    """Each array has the figure, and then its resamples. `counted` is a share's denominator."""
    gain = _stretched(ours - theirs)
    below, above = int((gain[1:] <= 0).sum()), int((gain[1:] >= 0).sum())
    return Paired(
        _estimate(_stretched(ours).clip(0, 1), counted),
        _estimate(_stretched(theirs).clip(0, 1), counted),
        _estimate(gain.clip(-1, 1), None),
        min(1.0, 2 * (min(below, above) + 1) / int(np.isfinite(gain).sum())),
    )


def _stretched(values: Floats) -> Floats:
    return np.asarray(values[0] + STRETCH * (values - values[0]))


def _estimate(values: Floats, counted: Integers | None) -> Estimate:
    value, interval = estimate(values)
    assert interval
    return Estimate(value, interval if counted is None else widened(interval, counted))
