"""Geometry for a comparison's charts. Positions are percentages of the plot."""

from dataclasses import dataclass
from typing import Any

from rules.pages.charts import ticks

Stored = dict[str, Any]


@dataclass(frozen=True)
class Series:
    """`name` and `family` choose its colour and its dashes."""

    name: str
    family: str
    label: str
    points: list[tuple[float, float]]
    marked: bool


class Plot:
    """Takes points as shares. `diagonal` draws the line of chance, or of perfect calibration."""

    def __init__(
        self, title: str, x: str, y: str, series: list[Series], *, diagonal: bool = False
    ) -> None:
        self.title, self.x, self.y, self.diagonal = title, x, y, diagonal
        tops = [max(100 * p[axis] for each in series for p in each.points) for axis in (0, 1)]
        self.x_ticks, rising = (ticks(max(tops) if diagonal else top) for top in tops)
        self.y_ticks = [(100 - at, value) for at, value in rising]
        right, top = self.x_ticks[-1][1], rising[-1][1]
        self.series = [
            (
                each,
                [
                    (round(1e4 * x / right, 1), round(100 - 1e4 * y / top, 1))
                    for x, y in each.points
                ],
            )
            for each in series
        ]


def curve_plots(standings: list[Stored]) -> list[Plot]:
    """What only says yes or no is one point: the first of its curve, unless it finds nothing."""
    roc, precision = [], []
    for each in standings:
        graded, curve = each["is_graded"], each["curve"]
        if not graded:
            curve = [point for point in curve[:1] if point["false_positive_rate"] < 1]
        who = each["name"], each["family"], each["label"]
        points = [(point["false_positive_rate"], point["recall"]) for point in curve]
        roc.append(Series(*who, [(0, 0), *points, (1, 1)] if graded else points, not graded))
        points = [(point["recall"], point["precision"]) for point in curve]
        if graded:
            # In steps, as the AUPRC is. A straight line between two points would flatter.
            before = [0, *(recall for recall, _ in points)]
            points = [
                (x, y) for (to, y), since in zip(points, before, strict=False) for x in (since, to)
            ]
        precision.append(Series(*who, points, not graded))
    return [
        Plot("ROC", "False-positive rate, %", "Recall, %", roc, diagonal=True),
        Plot("Precision and recall", "Recall, %", "Precision, %", precision),
    ]


def calibration_plot(standings: list[Stored]) -> Plot:
    series = [
        Series(
            each["name"],
            each["family"],
            each["label"],
            [(band["predicted"], band["observed"]) for band in each["calibration"]["bands"]],
            marked=False,
        )
        for each in standings
        if each["calibration"]
    ]
    return Plot("Calibration", "Predicted risk, %", "Observed, %", series, diagonal=True)
