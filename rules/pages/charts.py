"""Geometry for the small SVG charts of the rule pages."""

import json
from dataclasses import dataclass, replace
from typing import Any

from evaluation.figures import Figures
from patients.data import format_number, round_step
from rules.insight.thresholds import Position


@dataclass(frozen=True)
class ThresholdChart:
    """Drawn in a box one unit wide for each position, and 100 high."""

    positions: list[Position]

    @classmethod
    def of(cls, positions: list[Position], *, as_fall: bool) -> "ThresholdChart | None":
        """A fall is shown as the positive number that the reviewer types."""
        if as_fall:
            positions = [replace(p, value=-p.value) for p in reversed(positions) if p.value <= 0]
        return cls(positions) if len(positions) > 1 else None

    @property
    def data(self) -> str:
        return json.dumps(
            [[format_number(p.value), p.events_caught, p.alerts] for p in self.positions]
        )

    @property
    def ticks(self) -> list[str]:
        return [format_number(self.positions[at].value) for at in (0, -1)]

    @property
    def bars(self) -> list[str]:
        """Paths for the positive rows and for the others."""
        shares = [(p.share_of_positive, p.share_of_other) for p in self.positions]
        top = max(map(max, shares)) or 1
        return [
            "".join(
                f"M{x + left:.2f} 100v-{95 * pair[side] / top:.1f}h.42V100z"
                for x, pair in enumerate(shares)
            )
            for side, left in enumerate((0.08, 0.5))
        ]

    @property
    def caught(self) -> str:
        top = max(p.events_caught for p in self.positions) or 1
        return " ".join(
            f"{x + 0.5},{98 - 93 * p.events_caught / top:.1f}" for x, p in enumerate(self.positions)
        )


@dataclass(frozen=True)
class TradePoint:
    miss_cost: float
    figures: Figures
    x: float
    y: float


class TradeOffChart:
    """Events caught against alert load. Positions are percentages of the plot."""

    def __init__(self, stored: list[dict[str, Any]]) -> None:
        known = [
            (each, Figures.from_dict(each["cross_validated"]))
            for each in stored
            if each["cross_validated"]
        ]
        self.x_ticks = ticks(max((f.alerts_per_100_days or 0 for _, f in known), default=0))
        self.y_ticks = ticks(max((f.events for _, f in known), default=0), least=1)
        self.y_ticks = [(100 - at, value) for at, value in self.y_ticks]
        self.points = [
            TradePoint(
                each["miss_cost"],
                figures,
                round(100 * (figures.alerts_per_100_days or 0) / self.x_ticks[-1][1], 1),
                round(100 - 100 * figures.events_caught / self.y_ticks[-1][1], 1),
            )
            for each, figures in known
        ]


def ticks(highest: float, least: float = 0.01) -> list[tuple[float, float]]:
    """Pairs of position and value."""
    step = round_step(max(highest / 5, least))
    count = max(int(-(-highest // step)), 1)
    return [(round(100 * tick / count, 1), round(tick * step, 6)) for tick in range(count + 1)]
