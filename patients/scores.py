"""The published tables of the standard scores: what a reading is worth, part by part."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from patients.data import Floats, Integers, fold
from patients.files.numbers import YES_NO
from patients.files.units import standard

PARTS = {
    "respiration": "Respiratory rate",
    "spo2": "Oxygen saturation",
    "oxygen": "Oxygen given",
    "systolic": "Systolic pressure",
    "pulse": "Pulse",
    "consciousness": "Consciousness",
    "temperature": "Temperature",
    "breathlessness": "Breathlessness",
    "sputum_colour": "Sputum colour",
    "sputum_amount": "Sputum amount",
    "cold": "Cold",
    "wheeze": "Wheeze",
    "sore_throat": "Sore throat",
    "cough": "Cough",
    "fever": "Fever",
}
# For each vital sign, the offset and the factor that lead from a unit to the tables' own.
UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "respiration": {"/min": (0, 1)},
    "spo2": {"%": (0, 1)},
    "systolic": {"mmHg": (0, 1), "kPa": (0, 7.50062)},
    "pulse": {"/min": (0, 1)},
    "temperature": {"°C": (0, 1), "°F": (-32, 5 / 9)},
}
# No living body is this warm in °C, or this cold in °F.
BETWEEN_SCALES = 55


@dataclass(frozen=True)
class Bands:
    """`tops` has the highest value of each band but the last."""

    tops: tuple[float, ...]
    points: tuple[int, ...]
    decimals: int = 0

    @property
    def most(self) -> int:
        return max(self.points)

    def of(self, values: Floats) -> Integers:
        """Halves round up, as on a paper chart."""
        scale = 10**self.decimals
        rounded = np.floor((values * scale).round(6) + 0.5)
        band = (np.array(self.tops) * scale).round().searchsorted(rounded)
        return np.asarray(np.array(self.points)[band])


@dataclass(frozen=True)
class Answers:
    """`abnormal` is for a number that meets its part's condition."""

    words: Mapping[str, int]
    abnormal: int

    @property
    def most(self) -> int:
        return max(self.words.values())

    def of(self, word: str) -> int:
        """An unknown word could be the worst."""
        return self.words.get(fold(word), self.most)


def in_table_unit(part: str, values: Floats, unit: str) -> Floats:
    """With no unit, a reading's size tells °F from °C, and a fraction from a percentage."""
    if part in UNITS and (unit := standard(unit)):
        offset, factor = UNITS[part][unit]
        return (values + offset) * factor
    if part == "temperature":
        return np.where(values > BETWEEN_SCALES, in_table_unit(part, values, "°F"), values)
    return np.where(values <= 1, 100 * values, values) if part == "spo2" else values


def _worth(*grades: str) -> dict[str, int]:
    return {word: points for points, words in enumerate(grades) for word in words.split(", ")}


_YES_NO = {word: int(answer) for word, answer in YES_NO.items()}
_RESPONDS = _worth(
    "a, alert, awake, wach",
    "v, voice, verbal, responds to voice, c, confused, confusion, new confusion",
    "p, pain, responds to pain",
    "u, unresponsive, unconscious, nothing",
)
_OXYGEN = _YES_NO | _worth("air, room air, none", "oxygen, o2, given")
_PRESENT = Answers(_YES_NO | _worth("none, absent", "present, mild, moderate, severe"), 1)

Scale = Mapping[str, Bands | Answers]
# Subbe et al., QJM 2001.
MEWS: Scale = {
    "respiration": Bands((8, 14, 20, 29), (2, 0, 1, 2, 3)),
    "systolic": Bands((70, 80, 100, 199), (3, 2, 1, 0, 2)),
    "pulse": Bands((39, 50, 100, 110, 129), (2, 1, 0, 1, 2, 3)),
    "consciousness": Answers(_RESPONDS, 1),
    "temperature": Bands((34.9, 38.4), (2, 0, 2), decimals=1),
}
# MEWS has no table for the Glasgow scale, so these cut-offs are ours.
FULLY_CONSCIOUS = 15
MEWS_BY_GLASGOW = Bands((6, 10, FULLY_CONSCIOUS - 1), (3, 2, 1, 0))
# Royal College of Physicians 2017, with SpO2 scale 1.
NEWS2: Scale = {
    "respiration": Bands((8, 11, 20, 24), (3, 1, 0, 2, 3)),
    "spo2": Bands((91, 93, 95), (3, 2, 1, 0)),
    "oxygen": Answers({word: 2 * given for word, given in _OXYGEN.items()}, 2),
    "systolic": Bands((90, 100, 110, 219), (3, 2, 1, 0, 3)),
    "pulse": Bands((40, 50, 90, 110, 130), (3, 1, 0, 1, 2, 3)),
    "consciousness": Answers({word: 3 * bool(grade) for word, grade in _RESPONDS.items()}, 3),
    "temperature": Bands((35.0, 36.0, 38.0, 39.0), (3, 1, 0, 1, 2), decimals=1),
}
# Orchard et al., J Med Internet Res 2018, textbox 1.
MAJOR: Scale = dict.fromkeys(["breathlessness", "sputum_colour", "sputum_amount"], _PRESENT)
SYMPTOMS: Scale = {
    **MAJOR,
    **dict.fromkeys(["cold", "wheeze", "sore_throat", "cough", "fever"], _PRESENT),
}
