"""The standard scores as ready rules, and which of a cohort's variables they could read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.errors import Refusal
from patients.clock import DAY, Clock, Duration
from patients.data import Floats, Mask, Type, VariableInfo
from patients.features import (
    LOOKING_AHEAD,
    SCALES,
    Feature,
    Kind,
    Part,
    Threshold,
    feature_values,
    highest_score,
    lacking,
)
from patients.files.headings import words
from patients.files.numbers import typed_number
from patients.files.units import split_heading, standard
from patients.scores import BETWEEN_SCALES, FULLY_CONSCIOUS, PARTS, SYMPTOMS, UNITS
from patients.table import Table
from rules.evaluator import any_fires
from rules.language.checks import check_answers, check_feature, check_part, variable_named
from rules.language.parser import SIGNS, make_feature
from rules.language.structure import Comparison, Consequence, Level, Rule

# Whole names or labels, in English and German, and LOINC codes.
NAMES = {
    "respiration": "resp(iratory|iration)?(_?rate)?|breathing_rate|atemfrequenz|9279_1",
    "spo2": "spo2|o2_?sat|(oxygen|o2)_saturation.*|sauerstoffsättigung|2708_6|59408_5",
    "oxygen": "(on|supplemental)_(oxygen|o2)|(oxygen|o2)_(given|flow|flow_rate|therapy)|fio2",
    "systolic": "systolic(_(bp|(blood_)?pressure))?|sbp|sys_?bp|bp_sys(tolic)?|systolisch|8480_6",
    "pulse": "heart_?rate|pulse(_rate)?|hr|puls|herzfrequenz|8867_4",
    "consciousness": "ac?vpu|(level_of_)?consciousness|bewusstsein|gcs(_total)?|9269_2",
    "temperature": "((body|core)_)?temp(erature)?(_[cf])?|(körper)?temperatur|8310_5",
    "breathlessness": "breathless(ness)?|short(ness)?_of_breath|dyspno?ea|atemnot",
    "sputum_colour": "(sputum|phlegm)_(colou?r|purulence)|purulent_sputum",
    "sputum_amount": "(sputum|phlegm)(_(amount|volume))?|auswurf",
    "cold": "(common_)?cold|runny_nose|erkältung|schnupfen",
    "wheeze": "wheez(e|ing)|giemen",
    "sore_throat": "sore_throat|halsschmerzen",
    "cough": "cough(ing)?|husten",
    "fever": "fever|fieber",
}
AIR = 0.21
FEVER_CELSIUS, FEVER_FAHRENHEIT = 38.0, 100.4
# Nine readings in ten are above this in a column of temperatures, and not on a symptom scale.
LEAST_TEMPERATURE = 34


@dataclass(frozen=True)
class Trigger:
    kind: Kind
    least: int
    level: Level = Level.CALL


@dataclass(frozen=True)
class Definition:
    """The first trigger is the usual one."""

    label: str
    description: str
    triggers: tuple[Trigger, ...]

    @property
    def kind(self) -> Kind:
        return self.triggers[0].kind

    @property
    def looks_ahead(self) -> bool:
        return self.kind in LOOKING_AHEAD


DEFINITIONS = {
    "mews": Definition("MEWS", "5 points or more.", (Trigger(Kind.MEWS, 5, Level.VISIT),)),
    "news2": Definition(
        "NEWS2",
        "5 points or more, 7 for an emergency, or 3 in any one part.",
        (
            Trigger(Kind.NEWS2, 5, Level.VISIT),
            Trigger(Kind.NEWS2, 7, Level.EMERGENCY),
            Trigger(Kind.NEWS2_SINGLE, 3),
        ),
    ),
    "copd_1": Definition(
        "COPD definition 1", "Two of the three major symptoms.", (Trigger(Kind.COPD_MAJOR, 2),)
    ),
    "copd_2": Definition(
        "COPD definition 2", "Five of the eight symptoms.", (Trigger(Kind.COPD_ALL, 5),)
    ),
    "copd_3": Definition(
        "COPD definition 3",
        "Two symptoms, one of them major, today and tomorrow but on neither day before.",
        (Trigger(Kind.COPD_3, 1),),
    ),
    "copd_4": Definition(
        "COPD definition 4",
        "Three symptoms, one of them major, today and tomorrow but on neither day before.",
        (Trigger(Kind.COPD_4, 1),),
    ),
    "copd_5": Definition(
        "COPD definition 5",
        "Five symptoms today, or four today and at least four tomorrow.",
        (Trigger(Kind.COPD_5, 1),),
    ),
}


@dataclass(frozen=True)
class Choice:
    """No variable leaves the part out. `when` is like “>= 38”, and empty for the usual."""

    variable: str = ""
    when: str = ""


@dataclass(frozen=True)
class Standard:
    """`risk` is the score, or 0 and 1 for a yes/no definition; a row with no part has 0."""

    name: str
    label: str
    risk: Floats
    fires: Mask
    looks_ahead: bool
    missing: tuple[str, ...]


def standard_scores(table: Table) -> list[Standard]:
    """Those that can be computed with the proposed variables."""
    found = []
    for name, definition in DEFINITIONS.items():
        try:
            rules = ready_rules(name, table)
        except Refusal:
            continue
        feature = score_feature(definition.kind, table)
        values, risk = feature_values(table, feature), np.zeros(len(table))
        risk[values.row] = values.value
        fired = any_fires(rules, table)
        found.append(
            Standard(name, definition.label, risk, fired, definition.looks_ahead, lacking(feature))
        )
    return found


def ready_rules(
    name: str,
    table: Table,
    chosen: Mapping[str, Choice] | None = None,
    limit: Duration | None = None,
) -> list[Rule]:
    """Without a trigger that the parts cannot reach. Refuses if that is the usual one."""
    if name not in DEFINITIONS:
        raise Refusal(f"“{name}” is not a standard score. Choose from {', '.join(DEFINITIONS)}.")
    rules: list[Rule] = []
    for trigger in DEFINITIONS[name].triggers:
        feature = score_feature(trigger.kind, table, chosen, limit)
        clause = Comparison(feature, Threshold(">=", trigger.least))
        if highest_score(feature) >= trigger.least:
            checked = replace(clause, feature=check_feature(feature, table))
            rules.append(Rule((checked,), Consequence(trigger.level)))
        elif not rules:
            raise Refusal(f"It could never alert without more of: {', '.join(lacking(feature))}.")
    return rules


def score_feature(
    kind: Kind,
    table: Table,
    chosen: Mapping[str, Choice] | None = None,
    limit: Duration | None = None,
) -> Feature:
    """`chosen` overrides the proposed variables."""
    if unknown := (chosen or {}).keys() - PARTS:
        raise Refusal(f"“{min(unknown)}” is no part of a score. Choose from {', '.join(PARTS)}.")
    choices = proposed_choices(table) | dict(chosen or {})
    parts = [_part(role, choices[role], table) for role in SCALES[kind] if choices[role].variable]
    if not parts:
        raise Refusal("No variable is chosen for any of its parts.")
    limit = usual_limit(kind, table.clock) if limit is None else limit
    return make_feature(kind, "", limit, None, parts)


def usual_limit(kind: Kind, clock: Clock) -> Duration:
    """Symptoms are not carried: many diaries record one only while it lasts."""
    days = 1 if clock.is_intraday or SCALES[kind].keys() <= SYMPTOMS.keys() else 3
    return max(Duration(days * DAY), clock.length)


def proposed_choices(table: Table) -> dict[str, Choice]:
    return {role: Choice(table.remember(_proposed, role)) for role in PARTS}


def suitable(role: str, variables: Iterable[VariableInfo]) -> list[VariableInfo]:
    kinds = (Type.NUMBER,) if role in UNITS else (Type.NUMBER, Type.CATEGORY)
    return [info for info in variables if info.is_in_diary and info.type in kinds]


def usual_condition(role: str, variable: str, table: Table) -> Threshold | None:
    """From which value a number says that a symptom is there, or that oxygen is given."""
    info = table.variables[variable]
    if role in UNITS or info.type is not Type.NUMBER:
        return None
    values, unit = table.history(variable).value, standard(info.unit)
    typical = np.median(values) if len(values) else 0
    if role == "fever" and _is_temperature(info, values):
        is_fahrenheit = unit == "°F" or typical > BETWEEN_SCALES
        return Threshold(">=", FEVER_FAHRENHEIT if is_fahrenheit else FEVER_CELSIUS)
    if role == "oxygen" and "fio2" in words(f"{info.name} {info.label}"):
        return Threshold(">", round(100 * AIR) if unit == "%" or typical > 1 else AIR)
    if role == "consciousness":
        is_glasgow = re.search("gcs|glasgow|9269_2", words(f"{info.name} {info.label}"))
        return Threshold("<", FULLY_CONSCIOUS) if is_glasgow else None
    if info.worse == "low":
        return None if info.max is None else Threshold("<", info.max)
    return Threshold(">", info.min or 0)


def _part(role: str, choice: Choice, table: Table) -> Part:
    info = variable_named(choice.variable, table)
    if not (typed := choice.when.strip()):
        is_usable = bool(suitable(role, [info]))
        return Part(role, info.name, usual_condition(role, info.name, table) if is_usable else None)
    match = re.match("[<>!=]=|[<>=≥≤≠]", typed)
    sign = match[0] if match else ">="
    try:
        value = typed_number(typed.removeprefix(sign).strip())
    except Refusal as refusal:
        raise Refusal(f"{PARTS[role]}: {refusal}") from None
    return Part(role, info.name, Threshold(SIGNS.get(sign, sign), value))


def _proposed(table: Table, role: str) -> str:
    """Of the variables with such a name and a fitting unit, the one that is reported most."""
    for named in (role, "temperature") if role == "fever" else (role,):
        found = [v for v in suitable(role, table.variables.values()) if _is_named(named, v)]
        for info in sorted(found, key=lambda v: (-len(table.history(v.name).key), v.name)):
            try:
                check_answers(check_part(_part(role, Choice(info.name), table), table), table)
            except Refusal:
                continue
            if len(table.history(info.name).key):
                return info.name
    return ""


def _is_temperature(info: VariableInfo, values: Floats) -> bool:
    if (unit := standard(info.unit)) in UNITS["temperature"] or _is_named("temperature", info):
        return True
    return bool(not unit and len(values) and np.quantile(values, 0.1) >= LEAST_TEMPERATURE)


def _is_named(role: str, info: VariableInfo) -> bool:
    names = (words(split_heading(name)[0]) for name in (info.name, info.label))
    return any(re.fullmatch(NAMES[role], name) for name in names)
