"""A fitted set-up and its replay, in words."""

from collections.abc import Mapping
from dataclasses import dataclass

from alerts.questionnaires import Replay, ReplayedList
from core.errors import Refusal
from core.formats import number, percent, signed
from patients.data import VariableInfo
from patients.models import Questionnaire
from patients.questionnaires.catalogue import questions_of
from patients.questionnaires.profiles import Fit, Profile
from patients.questionnaires.replay import Way
from patients.questionnaires.set_up import MOST_CLUSTERS, SetUp

COMMONEST = 5
WAYS = {
    Way.PERSONAL: ("Personal list", "What this set-up asks"),
    Way.FIXED: ("Fixed list", "The symptoms most often severe in other patients"),
    Way.RANDOM: ("Random list", "The mean of all draws"),
    Way.UNCLUSTERED: ("Personal, without clusters", "All patients count as similar"),
    Way.SKIPPING: ("Personal, if “none” is never sent", "Only recorded answers are learned from"),
    Way.RULES_ONLY: ("The rules' questions alone", "Every list above has them"),
}


@dataclass(frozen=True)
class ShownList:
    name: str
    note: str
    figures: ReplayedList
    lead: str
    lead_interval: str


@dataclass(frozen=True)
class ShownCluster:
    patients: int
    traits: list[str]
    symptoms: list[str]


class Shown:
    def __init__(self, stored: Questionnaire, variables: Mapping[str, VariableInfo]) -> None:
        self.stored, self.variables = stored, variables
        self.set_up, self.fit = SetUp(**stored.set_up), Fit.from_dict(stored.fit)
        self.replay = Replay.from_dict(stored.replay) if stored.replay else None
        self.by_way = {each.way: each for each in self.replay.lists} if self.replay else {}

    def verdict(self) -> str:
        lead = self.by_way[Way.FIXED].lead_interval
        if lead and lead.low > 0:
            return "more than"
        return "fewer than" if lead and lead.high < 0 else "not clearly different from"

    def lists(self) -> list[ShownList]:
        shown = []
        for way, each in self.by_way.items():
            lead = interval = ""
            if way != Way.PERSONAL and each.lead is not None and (ends := each.lead_interval):
                lead = _points(each.lead)
                interval = f"{_points(ends.low)} to {_points(ends.high)}"
            shown.append(ShownList(*WAYS[way], each, lead, interval))
        return shown

    def outdated(self) -> str:
        """What has changed about the variables that it names."""
        try:
            self.set_up.check(self.variables)
        except Refusal as refusal:
            return str(refusal)
        return ""

    def attributes(self) -> str:
        used = dict.fromkeys(axis.attribute for axis in self.fit.clusters.axes)
        return ", ".join(map(self._title, used))

    def unused_attributes(self) -> str:
        unused = set(self.set_up.attributes) - {axis.attribute for axis in self.fit.clusters.axes}
        return ", ".join(map(self._title, sorted(unused)))

    def elbow(self) -> list[dict[str, object]]:
        """Positions are percentages of the plot."""
        return [
            {
                "point": point,
                "x": round(100 * (point.clusters - 1) / (MOST_CLUSTERS - 1), 1),
                "y": round(100 - 100 * point.left, 1),
            }
            for point in self.fit.clusters.elbow
        ]

    def clusters(self) -> list[ShownCluster]:
        titles = {question.key: question.title for question in questions_of(self.variables)}

        def shown(profile: Profile, traits: list[str]) -> ShownCluster:
            ranked = sorted(profile.importance.items(), key=lambda each: -each[1])[:COMMONEST]
            symptoms = [
                f"{titles.get(key, key)} {percent(share)}" for key, share in ranked if share
            ]
            return ShownCluster(profile.patients, traits, symptoms)

        pairs = zip(self.fit.profiles, self.fit.clusters.centres, strict=True)
        clusters = [shown(profile, self._traits(centre)) for profile, centre in pairs]
        return clusters or [shown(self.fit.overall, ["All patients"])]

    def _traits(self, centre: list[float]) -> list[str]:
        """Each number's mean and each attribute's commonest category."""
        traits = {}
        pairs = zip(self.fit.clusters.axes, centre, strict=True)
        for axis, at in sorted(pairs, key=lambda pair: (pair[0].attribute, pair[1])):
            traits[axis.attribute] = f"{self._title(axis.attribute)}: " + (
                f"about {number(axis.mean + axis.sd * at)}"
                if axis.category is None
                else f"{percent(at)} {axis.category}"
            )
        return list(traits.values())

    def _title(self, name: str) -> str:
        return self.variables.get(name, VariableInfo(name)).title


def _points(share: float) -> str:
    return signed(round(100 * share, 1))
