"""The figures by which contenders are set side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

import numpy as np

from evaluation.figures import Interval, Scorer
from evaluation.ranking import Calibration, CurvePoint, Ranking, estimate
from patients.data import Floats, Mask


class Family(StrEnum):
    RULES = "rules"
    MODEL = "model"
    SCORE = "score"
    UPPER_BOUND = "upper_bound"


@dataclass(frozen=True)
class Contender:
    name: str
    label: str
    family: Family
    note: str


@dataclass(frozen=True)
class Standing(Contender):
    """Means over the repeats. The curve and the calibration are the first repeat's.

    One that `is_graded` alerts as often as the first contender, but never at 0. One that only says
    yes or no alerts when it says yes. `more_caught` is its events caught less the first's.
    """

    auroc: float
    auroc_interval: Interval | None
    auprc: float
    auprc_interval: Interval | None
    fpr_at_80: float
    fpr_at_80_interval: Interval | None
    is_graded: bool
    alerts_per_100_days: float
    precision: float | None
    events_caught: float
    events_caught_ahead: float
    more_caught: float
    more_caught_interval: Interval | None
    curve: list[CurvePoint]
    calibration: Calibration | None


@dataclass(frozen=True)
class GroupEffect:
    """What a model gains with a group of variables, on the same patients and resamples."""

    group: str
    auroc_gain: float
    auroc_gain_interval: Interval | None
    auprc_gain: float
    auprc_gain_interval: Interval | None


@dataclass(frozen=True, eq=False)
class Round:
    """One repeat: each fold's rows, and what each contender said of them without seeing them."""

    folds: list[Mask]
    said: dict[str, Floats | Mask]
    seed: int

    def alerts(self, name: str) -> Mask:
        said, load = self.said[name], next(iter(self.said.values()))
        if said.dtype == bool:
            return said.astype(bool)
        fired, random = np.zeros(len(said), dtype=bool), np.random.default_rng(self.seed)
        for fold in self.folds:
            rows = random.permutation(np.flatnonzero(fold))  # Chance decides among equal risks.
            rows = rows[said[rows] > 0]  # A score of no points would catch events by luck alone.
            fired[rows[np.argsort(-said[rows], kind="stable")[: int(load[fold].sum())]]] = True
        return fired


def standing(contender: Contender, rounds: list[Round], scorer: Scorer) -> Standing:
    name, first = contender.name, next(iter(rounds[0].said))
    rankings = [Ranking(scorer, each.said[name].astype(float)) for each in rounds]
    alerts = [(each.alerts(name), each.alerts(first)) for each in rounds]
    figures = [scorer.figures(ours) for ours, _ in alerts]
    differences = [scorer.difference(*pair) for pair in alerts]
    raised = sum(each.alerts for each in figures)
    return Standing(
        name,
        contender.label,
        contender.family,
        contender.note,
        *estimate(np.mean([each.auroc for each in rankings], axis=0)),
        *estimate(np.mean([each.auprc for each in rankings], axis=0)),
        *estimate(np.mean([each.fpr_at_80 for each in rankings], axis=0)),
        is_graded=rounds[0].said[name].dtype != bool,
        alerts_per_100_days=fmean(each.alerts_per_100_days or 0 for each in figures),
        precision=sum(each.tp for each in figures) / raised if raised else None,
        events_caught=fmean(each.events_caught for each in figures),
        events_caught_ahead=fmean(each.events_caught_ahead for each in figures),
        more_caught=fmean(each.events_caught for each in differences),
        more_caught_interval=_mean(each.events_caught_interval for each in differences),
        curve=rankings[0].curve(),
        calibration=rankings[0].calibration() if contender.family is Family.MODEL else None,
    )


def _mean(intervals: Iterable[Interval | None]) -> Interval:
    """Repeats use the same patients, so they must not narrow an interval."""
    known = [each for each in intervals if each]
    return Interval(fmean(each.low for each in known), fmean(each.high for each in known))
