"""Which diary variables are questions, which belong together, and where in the body."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from patients.data import Type, VariableInfo, name_key

# Items are known by their usual codes, as in PROCTCAE_9A_SCL. Their wording is the NCI's.
PRO_CTCAE = re.compile(r"pro[_-]?ctcae_0*([0-9]{1,3})_?(?:([a-c])(?:_(scl|ind))?|comp)")
# In the order in which they are asked.
ATTRIBUTES = ("presence", "frequency", "amount", "severity", "interference")
# By the number of each area's last item.
BODY_AREAS = {
    6: "Mouth and throat",
    18: "Stomach and bowels",
    21: "Breathing",
    23: "Heart and circulation",
    38: "Skin, hair and nails",
    40: "Nerves",
    45: "Eyes and ears",
    47: "Thinking",
    51: "Pain",
    53: "Sleep and energy",
    56: "Mood",
    65: "Bladder and genitals",
    71: "Sex life",
}
OTHER = "Other"


@dataclass(frozen=True)
class Question:
    """One variable, or the attributes of one symptom. Only a scale is scored."""

    key: str
    title: str
    area: str
    parts: tuple[VariableInfo, ...]
    is_scale: bool


def has_scale(info: VariableInfo) -> bool:
    """The range of a measurement such as °C says what is plausible, and not what is bad."""
    return info.unit in ("", "points") and info.min is not None and info.max is not None


def questions_of(variables: Mapping[str, VariableInfo]) -> list[Question]:
    """All that a patient can be asked, by key."""
    questions = []
    symptoms: dict[tuple[str, str], list[tuple[int, VariableInfo]]] = defaultdict(list)
    for info in variables.values():
        if not info.is_in_diary:
            continue
        stem, _, ending = name_key(info.name).rpartition("_")
        item = PRO_CTCAE.fullmatch(name_key(info.name))
        if item and item[2] and info.type is Type.NUMBER:
            # Codes above the scale stand for answers such as "not applicable".
            low = info.min or 0
            scale = replace(info, min=low, max=low + (1 if item[3] == "ind" else 4), worse="high")
            area = next((name for last, name in BODY_AREAS.items() if int(item[1]) <= last), OTHER)
            symptoms[f"PRO-CTCAE {item[1]}", area].append((ord(item[2]), scale))
        elif stem and ending in ATTRIBUTES and _is_graded(info):
            symptoms[f"{stem} (composite)", ""].append((ATTRIBUTES.index(ending), info))
        else:
            is_scale = _is_graded(info) and not item
            questions.append(Question(info.name, info.title, _area(info), (info,), is_scale))
    for (key, area), ranked in symptoms.items():
        parts = tuple(info for _, info in sorted(ranked, key=lambda each: (each[0], each[1].name)))
        title = _shared_title(parts) if not area or all(p.label for p in parts) else ""
        questions.append(Question(key, title or key, area or _area(parts[0]), parts, True))
    return sorted(questions, key=lambda question: question.key)


def _is_graded(info: VariableInfo) -> bool:
    low, high = info.plausible
    is_number = info.type is Type.NUMBER
    return is_number and has_scale(info) and low < high and info.worse in ("high", "low")


def _area(info: VariableInfo) -> str:
    return info.group[:1].upper() + info.group[1:] or OTHER


def _shared_title(parts: tuple[VariableInfo, ...]) -> str:
    columns = zip(*(part.title.split() for part in parts), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, columns)
    return re.split(r":| [-–] ", " ".join(words[0] for words in shared))[0].rstrip(" ,-–")
