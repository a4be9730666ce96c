"""The fields in which a user says which variable stands for each part of a score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from patients.data import format_number
from patients.features import Feature, Threshold
from patients.scores import PARTS, UNITS
from patients.table import Table
from rules.standards import Choice, proposed_choices, suitable, usual_condition
from rules.workbench import Workbench


@dataclass(frozen=True)
class PartFields:
    """`usual` is the threshold that holds while none is typed."""

    role: str
    label: str
    choice: Choice
    options: dict[str, str]
    takes_threshold: bool
    usual: str


def part_fields(
    bench: Workbench, roles: Iterable[str], chosen: Mapping[str, Choice]
) -> list[PartFields]:
    choices, fields = proposed_choices(bench.table) | dict(chosen), []
    for role in roles:
        found = sorted(
            suitable(role, bench.speaker.variables.values()), key=lambda v: v.title.lower()
        )
        options = {v.name: f"{v.title} ({v.unit})" if v.unit else v.title for v in found}
        variable = choices[role].variable
        usual = usual_condition(role, variable, bench.table) if variable in options else None
        options = {"": "Not recorded", **options}
        fields.append(
            PartFields(role, PARTS[role], choices[role], options, role not in UNITS, _typed(usual))
        )
    return fields


def sent_choices(data: Mapping[str, str], prefix: str = "") -> dict[str, Choice]:
    return {
        role: Choice(data[prefix + role], data.get(f"{prefix}{role}.when", "").strip())
        for role in PARTS
        if prefix + role in data
    }


def choices_in(score: Feature, roles: Iterable[str], table: Table) -> dict[str, Choice]:
    """A usual threshold is left untyped, so that it follows a change of variable."""
    choices = dict.fromkeys(roles, Choice())
    for part in score.parts:
        is_usual = part.condition == usual_condition(part.role, part.variable, table)
        choices[part.role] = Choice(part.variable, "" if is_usual else _typed(part.condition))
    return choices


def _typed(threshold: Threshold | None) -> str:
    return f"{threshold.operator} {format_number(threshold.value)}" if threshold else ""
