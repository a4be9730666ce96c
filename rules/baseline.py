"""The human baseline: the seven conditions that the source paper's expert wrote down."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from core.errors import Refusal
from core.rights import Actor
from evaluation.frozen import OpenStudy, open_study
from evaluation.models import Study
from patients.data import Type, VariableInfo, name_key
from patients.features import Feature, Kind, Threshold
from patients.files.numbers import typed_number
from rules.editing import checked, create_rule_set
from rules.language.checks import variable_named
from rules.language.structure import Clause, Comparison, Consequence, Group, Rule, Words
from rules.models import RuleSet, Status
from rules.standards import proposed_choices, usual_condition

SCALES = (1, 4, 5, 10, 100)
# The paper gives no thresholds. These are about CTCAE grades 2 and 3, as shares of a scale.
MODERATE, STRONG = 0.4, 0.6
WEIGHT_CHANGE_KG, WEIGHT_CHANGE_LB = 2.0, 4.0


@dataclass(frozen=True)
class Finding:
    label: str
    names: tuple[str, ...]
    help: str = "This bad, or worse."


FINDINGS = {
    "fever": Finding("Fever", ("temperature", "body_temperature", "temp", "fever", "fieber")),
    "fatigue": Finding("Fatigue", ("fatigue", "tiredness", "müdigkeit")),
    "joint_pain": Finding("Joint pain", ("joint_pain", "arthralgia", "gelenkschmerzen")),
    "cough": Finding("Cough", ("cough", "husten")),
    "diarrhoea": Finding("Strong diarrhoea", ("diarrhoea", "diarrhea", "durchfall")),
    "burning_urination": Finding("Burning during urination", ("burning_urination", "dysuria")),
    "breathlessness": Finding(
        "Shortness of breath",
        ("shortness_of_breath", "breathlessness", "dyspnoea", "dyspnea", "atemnot"),
    ),
    "chest_pain": Finding("Chest pain", ("chest_pain", "brustschmerzen")),
    "appetite_loss": Finding(
        "Loss of appetite", ("appetite_loss", "loss_of_appetite", "appetitlosigkeit")
    ),
    "weight_gain": Finding(
        "Weight gain", ("weight", "body_weight", "gewicht"), "Above the patient's usual weight."
    ),
    "weight_loss": Finding(
        "Weight loss", ("weight", "body_weight", "gewicht"), "Below the patient's usual weight."
    ),
    "nicotine": Finding("Nicotine abuse", ("diagnosis", "diagnose"), "The word to look for."),
}
# Each part of a condition is a finding, or several of which one is enough.
CONDITIONS = [
    ("Possible infection", ["fever", "fatigue", "joint_pain", "cough"]),
    ("Possible infection", ["diarrhoea"]),
    ("Possible infection", ["burning_urination"]),
    ("Possible kidney problem", ["weight_gain", "breathlessness"]),
    ("Possible lung problem", ["nicotine", "chest_pain"]),
    (
        "Possible heart or breathing problem",
        ["weight_gain", "fatigue", "breathlessness chest_pain"],
    ),
    ("Possible side effect of a cancer drug", ["appetite_loss", "fatigue", "weight_loss"]),
]


@dataclass(frozen=True)
class Mapped:
    """No variable means that the cohort lacks the finding. No threshold means the usual one."""

    variable: str = ""
    threshold: float | str | None = None


def in_words(parts: list[str]) -> str:
    findings = ([FINDINGS[name].label.lower() for name in part.split()] for part in parts)
    return " and ".join(f"either {' or '.join(each)}" if each[1:] else each[0] for each in findings)


def suits(finding: str, info: VariableInfo) -> bool:
    return (
        (info.type is not Type.NUMBER)
        if finding == "nicotine"
        else info.type is Type.NUMBER and info.is_in_diary
    )


def proposed_mapping(opened: OpenStudy, findings: Iterable[str] = FINDINGS) -> dict[str, Mapped]:
    mapping = {}
    for finding in findings:
        suitable = [info for info in opened.table.variables.values() if suits(finding, info)]
        known = {name_key(name): info for info in suitable for name in (info.label, info.name)}
        names = FINDINGS[finding].names
        if finding == "fever":
            names += (name_key(proposed_choices(opened.table)["temperature"].variable) or "fever",)
        info = next((known[name] for name in names if name in known), None)
        mapping[finding] = (
            Mapped(info.name, usual_threshold(finding, info, opened)) if info else Mapped()
        )
    return mapping


def usual_threshold(finding: str, info: VariableInfo, opened: OpenStudy) -> float | str:
    if finding == "nicotine":
        return "nicotine"
    if finding.startswith("weight"):
        return WEIGHT_CHANGE_LB if "lb" in info.unit else WEIGHT_CHANGE_KG
    if finding == "fever" and (temperature := _fever(info, opened)):
        return temperature
    values = opened.table.values(info.name)
    highest = values.value[opened.development.rows[values.row]].max(initial=0)
    low, high = info.min or 0, info.max or next((top for top in SCALES if top >= highest), highest)
    from_best = max(round((STRONG if finding == "diarrhoea" else MODERATE) * (high - low)), 1)
    return float(high - from_best if info.worse == "low" else low + from_best)


def baseline_rules(study: Study, mapping: Mapping[str, Mapped]) -> tuple[list[Rule], list[str]]:
    """The rules, and the conditions left out for an unmapped finding."""
    opened = open_study(study)
    if unknown := mapping.keys() - FINDINGS:
        raise Refusal(f"“{unknown.pop()}” is not a finding. Choose from {', '.join(FINDINGS)}.")
    chosen = proposed_mapping(opened) | dict(mapping)
    clauses = {
        name: _clause(name, mapped, opened) for name, mapped in chosen.items() if mapped.variable
    }
    rules, left_out = [], []
    for problem, parts in CONDITIONS:
        found = [tuple(clauses[name] for name in part.split() if name in clauses) for part in parts]
        if all(found):
            rule = Rule(
                tuple(c[0] if len(c) == 1 else Group(1, c) for c in found),
                Consequence(instruction=problem),
            )
            rules.append(checked(rule, study))
        else:
            left_out.append(in_words(parts))
    return rules, left_out


def create_baseline(
    *, by: Actor, study: Study, mapping: Mapping[str, Mapped] | None = None
) -> RuleSet:
    """`mapping` overrides the proposed one."""
    rules, left_out = baseline_rules(study, mapping or {})
    if not rules:
        raise Refusal(
            "None of the seven conditions has all its findings. Choose a variable for more of them."
        )
    return create_rule_set(
        by=by,
        study=study,
        name="Expert baseline",
        origin=RuleSet.Origin.BASELINE,
        rules=[(rule, Status.ACCEPTED) for rule in rules],
        provenance={"left_out": left_out},
    )


def _clause(finding: str, mapped: Mapped, opened: OpenStudy) -> Clause:
    info, label = variable_named(mapped.variable, opened.table), FINDINGS[finding].label
    if not suits(finding, info):
        raise Refusal(f"{label}: “{info.name}” is the wrong type of variable.")
    given = (
        usual_threshold(finding, info, opened)
        if mapped.threshold in (None, "")
        else mapped.threshold
    )
    if finding == "nicotine":
        return Words(info.name, str(given))
    try:
        value = typed_number(str(given))
    except Refusal as refusal:
        raise Refusal(f"{label}: {refusal}") from None
    if finding == "weight_loss":
        return Comparison(Feature(info.name, Kind.CHANGE), Threshold("<=", -abs(value)))
    if finding == "weight_gain":
        return Comparison(Feature(info.name, Kind.CHANGE), Threshold(">=", value))
    is_reversed = info.worse == "low" and not (finding == "fever" and _fever(info, opened))
    return Comparison(Feature(info.name), Threshold("<=" if is_reversed else ">=", value))


def _fever(info: VariableInfo, opened: OpenStudy) -> float | None:
    """The temperature from which it is a fever, unless the variable is a symptom scale."""
    usual = usual_condition("fever", info.name, opened.table)
    return usual.value if usual and usual.operator == ">=" else None
