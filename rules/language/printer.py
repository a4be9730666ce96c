"""From a rule to the line of text that parses back to it."""

import json
import re

from patients.data import format_number
from patients.features import Feature, Kind, Part, Threshold
from rules.language.parser import KEYWORDS
from rules.language.structure import Category, Clause, Comparison, Consequence, Group, Rule, Words


def rule_text(rule: Rule) -> str:
    condition = " and ".join(map(clause_text, rule.clauses)) or "never"
    return f"{'safety_net ' * rule.safety_net}if {condition} then {_consequence(rule.consequence)}"


def clause_text(clause: Clause) -> str:
    match clause:
        case Comparison(feature, threshold):
            return f"{feature_text(feature)} {_threshold(threshold)}"
        case Category(variable, value, negated):
            return f"{_name(variable)} {'!=' if negated else '='} {_string(value)}"
        case Words(variable, phrase, negated):
            return f"{_name(variable)} {'lacks' if negated else 'contains'} {_string(phrase)}"
        case Group(needed, clauses):
            members = [clause_text(member) for member in clauses]
            if len(members) > 1 and needed in (1, len(members)):
                return f"({(' or ' if needed == 1 else ' and ').join(members)})"
            return f"at least {needed} of ({', '.join(members)})"


def feature_text(feature: Feature) -> str:
    if feature.kind is Kind.VALUE:
        return _name(feature.name)
    subject = _name(feature.name) if feature.name else ", ".join(map(_part, feature.parts))
    if feature.condition:
        subject += f" {_threshold(feature.condition)}"
    arguments = ", ".join(str(part) for part in (subject, feature.window) if part)
    return f"{feature.kind}({arguments})" if arguments else feature.kind


def _part(part: Part) -> str:
    condition = f" {_threshold(part.condition)}" if part.condition else ""
    return f"{part.role}: {_name(part.variable)}{condition}"


def _consequence(consequence: Consequence) -> str:
    parts: list[str] = [consequence.level]
    if test := consequence.measurement:
        parts.append(f"{_name(test.variable)} {_threshold(test.abnormal)} then {test.then}")
    if consequence.deadline:
        parts.append(f"within {consequence.deadline}")
    if consequence.instruction:
        parts.append(_string(consequence.instruction))
    return " ".join(parts)


def _threshold(threshold: Threshold) -> str:
    return f"{threshold.operator} {format_number(threshold.value)}"


def _name(name: str) -> str:
    if re.fullmatch(r"[^\W\d]\w*", name) and name.casefold() not in {*KEYWORDS, "within"}:
        return name
    return "`" + name.replace("`", "``") + "`"


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
