"""What a data scientist can ask of a comparison."""

from dataclasses import dataclass, field, replace

from core.errors import Refusal, nearest
from evaluation.actions import known_event_types
from evaluation.comparison.catalogue import MODELS
from evaluation.comparison.questions import usual_definitions, usual_horizons
from evaluation.frozen import open_study
from evaluation.labels import horizon_and_notice
from evaluation.models import Study
from patients.clock import Duration

MOST_REPEATS = 10
MOST_QUESTIONS = 40


@dataclass(frozen=True)
class Options:
    """The first of `models` also tests the groups of variables, and fills the grid.

    `horizons` and `definitions`, each a list of event types, span the grid.
    """

    models: list[str] = field(default_factory=list)
    repeats: int = 1
    several_outcomes: bool = False
    grid: bool = False
    horizons: list[str] = field(default_factory=list)
    definitions: list[list[str]] = field(default_factory=list)

    def settled(self, study: Study) -> "Options":
        """Checked, and with the defaults filled in."""
        for name in self.models:
            if name not in MODELS:
                raise Refusal(f"There is no model “{name}”.{nearest(name, MODELS)}")
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise Refusal(f"Repeats must be from 1 to {MOST_REPEATS}.")
        options = replace(self, models=list(dict.fromkeys(self.models or MODELS)))
        if not (self.grid or self.horizons or self.definitions):
            return options
        opened, notice = open_study(study), Duration.parse(study.min_notice)
        table = opened.table
        horizons = sorted(set(map(Duration.parse, self.horizons))) or [
            each for each in usual_horizons(table.clock, opened.horizon) if each >= notice
        ]
        for horizon in horizons:
            horizon_and_notice(table.clock, horizon, notice)
        definitions = [
            known_event_types(types, table.data) for types in self.definitions if types
        ] or usual_definitions(table, opened.event_types)
        if len(horizons) * len(definitions) > MOST_QUESTIONS:
            raise Refusal(f"A grid has at most {MOST_QUESTIONS} pairs of a horizon and events.")
        return replace(
            options, grid=True, horizons=list(map(str, horizons)), definitions=definitions
        )
