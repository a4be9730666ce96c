"""What the editor's picker offers: variables, groups of them, scores, and earlier events."""

from collections import Counter
from dataclasses import dataclass

from core.errors import Refusal, nearest
from patients.data import Type, VariableInfo, fold
from patients.features import LOOKING_AHEAD, OVER_EVENTS, OVER_GROUP, SCALES, Feature, Kind
from rules.workbench import Workbench

KINDS = {
    Kind.VALUE: "as reported",
    Kind.CHANGE: "against usual level",
    Kind.MAX: "highest within",
    Kind.MIN: "lowest within",
    Kind.MEAN: "average over",
    Kind.SLOPE: "trend over",
    Kind.SD: "spread over",
    Kind.SKEW: "skew over",
    Kind.LAST: "last reported within",
    Kind.AGO: "earlier by",
    Kind.STREAK: "times in a row",
    Kind.TOTAL: "added up",
    Kind.COUNT: "how many are",
    Kind.DAYS_SINCE_EVENT: "days since the last",
    Kind.EVENTS: "how many within",
    Kind.MEWS: "total",
    Kind.NEWS2: "total",
    Kind.NEWS2_SINGLE: "highest single part",
    Kind.COPD_ALL: "how many of all",
    Kind.COPD_MAJOR: "how many major",
    **{kind: f"definition {kind[-1]}, needs tomorrow" for kind in LOOKING_AHEAD},
}


@dataclass(frozen=True)
class Subject:
    """What a clause is about: a variable, a group of variables, a score, or earlier events."""

    label: str
    name: str
    kinds: tuple[Kind, ...]
    info: VariableInfo | None = None

    @property
    def is_text(self) -> bool:
        return bool(self.info and self.info.type is not Type.NUMBER)


SCORES = (
    Subject("MEWS (standard score)", "", (Kind.MEWS,)),
    Subject("NEWS2 (standard score)", "", (Kind.NEWS2, Kind.NEWS2_SINGLE)),
    Subject("COPD symptoms (standard score)", "", (Kind.COPD_ALL, Kind.COPD_MAJOR, *LOOKING_AHEAD)),
)


class Subjects:
    def __init__(self, bench: Workbench) -> None:
        variables = sorted(bench.speaker.variables.values(), key=lambda info: info.title.lower())
        titles = Counter(info.title.lower() for info in variables)
        history = tuple(kind for kind in KINDS if kind not in (*OVER_GROUP, *OVER_EVENTS, *SCALES))
        self.variables, self.groups = {}, {}
        for info in variables:
            label = f"{info.title} ({info.unit})" if info.unit else info.title
            if titles[info.title.lower()] > 1:
                label += f" ({info.name})"
            is_series = info.type is Type.NUMBER and not info.is_attribute
            self.variables[info.name] = Subject(
                label, info.name, history if is_series else (Kind.VALUE,), info
            )
            if is_series and info.group and info.is_in_diary:
                self.groups[info.group] = Subject(
                    f"All of the group {info.group}", info.group, OVER_GROUP
                )
        self.events = Subject(f"Earlier {bench.words.event}s", "", OVER_EVENTS)
        self.all = [*self.variables.values(), *self.groups.values(), *SCORES, self.events]
        self._by_label = {subject.label: subject for subject in self.all}

    def of(self, feature: Feature) -> Subject:
        if feature.parts:
            return next(score for score in SCORES if feature.kind in score.kinds)
        if feature.kind in OVER_EVENTS:
            return self.events
        return (self.groups if feature.kind in OVER_GROUP else self.variables)[feature.name]

    def find(self, typed: str) -> Subject:
        """By its label or its name, or else by a part that only one label has."""
        if typed in self._by_label:
            return self._by_label[typed]
        wanted = fold(typed)
        exact = [
            s
            for s in self.all
            if wanted in (fold(s.label), s.info and fold(s.name), s.info and fold(s.info.title))
        ]
        if len(found := exact or [s for s in self.all if wanted in fold(s.label)]) == 1:
            return found[0]
        raise Refusal(f"Choose a variable from the list.{nearest(typed, self._by_label)}")
