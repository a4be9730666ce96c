"""How well a risk for each row puts the positive rows first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.figures import Interval, Scorer, resamples
from patients.data import Floats

SENSITIVITY = 0.8
CURVE_POINTS = 60
# Nearly all rows have a low risk, and decisions are made among the few that do not.
RISK_BANDS = (0.5, 0.75, 0.9, 0.95, 0.98)
# Bounds the memory of resampling, which is this many numbers for each positive row.
RESAMPLES_AT_ONCE = 125


@dataclass(frozen=True)
class CurvePoint:
    recall: float
    precision: float
    false_positive_rate: float


@dataclass(frozen=True)
class Band:
    """Rows of a like risk: its mean, and the share of them that were positive."""

    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Calibration:
    brier: float
    observed_to_expected: float
    bands: list[Band]


class Ranking:
    """On the scorer's rows, which must be of both kinds. Equal risks share one threshold.

    `auroc`, `auprc` (average precision) and `fpr_at_80` hold the figure, and then its value in
    each of the scorer's resamples of patients, so that two rankings can be subtracted.
    """

    def __init__(self, scorer: Scorer, risk: Floats) -> None:
        from scipy.sparse import csr_array

        self.risk = risk[scorer.rows].astype(float)
        self.positive = scorer.labels.positive[scorer.rows]
        patient = (scorer.patients.cumsum() - 1)[scorer.table.patient[scorer.rows]]
        drawn = resamples(int(scorer.patients.sum()))
        # Only the risks of positive rows are thresholds that change a figure. An odd place is at
        # one of them, and an even place between two.
        levels = np.unique(-self.risk[self.positive])
        place = levels.searchsorted(-self.risk) + levels.searchsorted(-self.risk, side="right")
        self._hits, self._others = (
            csr_array(
                (np.ones(rows.sum()), (place[rows], patient[rows])),
                shape=(2 * len(levels) + 1, len(drawn)),
            )
            for rows in (self.positive, ~self.positive)
        )
        self._once = np.ones((len(drawn), 1))
        batches: list[Any] = [self._once, *np.hsplit(drawn, drawn.shape[1] // RESAMPLES_AT_ONCE)]
        self.auroc, self.auprc, self.fpr_at_80 = np.hstack([self._figures(b) for b in batches])

    def curve(self) -> list[CurvePoint]:
        """From the strictest threshold to the one that finds every positive row."""
        tp, fp = ((counts @ self._once).cumsum() for counts in (self._hits, self._others))
        wanted = np.linspace(0, 1, CURVE_POINTS + 1)[1:] * tp[-1]
        return [
            CurvePoint(tp[at] / tp[-1], tp[at] / (tp[at] + fp[at]), fp[at] / fp[-1])
            for at in np.unique(tp.searchsorted(wanted))
        ]

    def calibration(self) -> Calibration:
        """For a risk that is a probability."""
        band = np.quantile(self.risk, RISK_BANDS).searchsorted(self.risk)
        return Calibration(
            float(np.mean((self.risk - self.positive) ** 2)),
            float(self.positive.sum() / self.risk.sum()),
            [
                Band(int(rows.sum()), self.risk[rows].mean(), self.positive[rows].mean())
                for rows in (band == number for number in np.unique(band))
            ],
        )

    def _figures(self, weights: Floats) -> Floats:
        hits, others = self._hits @ weights, self._others @ weights
        tp, fp = hits.cumsum(axis=0), others.cumsum(axis=0)
        positives, negatives = (np.where(total > 0, total, np.nan) for total in (tp[-1], fp[-1]))
        reached = (tp >= SENSITIVITY * positives - 1e-9).argmax(axis=0)
        return np.array(
            [
                1 - (hits * (fp - others / 2)).sum(axis=0) / positives / negatives,
                (hits * tp / np.maximum(tp + fp, 1)).sum(axis=0) / positives,
                fp[reached, np.arange(len(reached))] / negatives + 0 * positives,
            ]
        )


def estimate(figure: Floats) -> tuple[float, Interval | None]:
    """A figure of a `Ranking`, or a difference of two, and its interval."""
    return float(figure[0]), Interval.of(figure[1:])
