"""Whether a rule makes sense on a cohort's variables."""

from dataclasses import replace

import numpy as np

from core.errors import Refusal, nearest
from patients.data import Type, VariableInfo, fold, name_key
from patients.features import (
    LOOKING_AHEAD,
    OVER_EVENTS,
    OVER_GROUP,
    Feature,
    Kind,
    Part,
    group_members,
)
from patients.files.units import same_unit, split_heading, standard
from patients.scores import NEWS2, PARTS, SYMPTOMS, UNITS, Answers
from patients.table import Table
from patients.words import TextIndex
from rules.evaluator import holds
from rules.language.printer import clause_text
from rules.language.structure import Category, Clause, Comparison, Group, Leaf, Rule, Words, leaves


def check_rule(rule: Rule, table: Table) -> Rule:
    """The rule with names as the cohort spells them. Refuses a clause that cannot be judged."""
    clauses = tuple(_check(clause, table) for clause in rule.clauses)
    consequence = rule.consequence
    # A test may ask for something that nobody has measured yet.
    if (test := consequence.measurement) and (info := _find(test.variable, table)):
        if info.type is not Type.NUMBER or not info.is_in_diary:
            raise Refusal(f"“{info.name}” is not a number that can be measured.")
        consequence = replace(consequence, measurement=replace(test, variable=info.name))
    return replace(rule, clauses=clauses, consequence=consequence)


def check_categories(rule: Rule, table: Table) -> None:
    """A study knows all its categories, so an unknown one is a slip. Another site may lack one."""
    for clause in leaves(rule.clauses):
        for part in clause.feature.parts if isinstance(clause, Comparison) else ():
            check_answers(part, table)
        if isinstance(clause, Category):
            index = TextIndex.of(table, clause.variable)
            if not index.equal_to(clause.value):
                is_text = table.variables[clause.variable].type is Type.TEXT
                hint = (
                    " To find a word, use contains."
                    if is_text
                    else nearest(clause.value, index.texts)
                )
                raise Refusal(
                    f"{clause_text(clause)}: no {clause.variable} is “{clause.value}”.{hint}"
                )


def check_part(part: Part, table: Table) -> Part:
    """The part with its variable as the cohort spells it, if the score's table can read that."""
    info = variable_named(part.variable, table)
    said = f"{PARTS[part.role]}: “{info.name}”"
    if not info.is_in_diary or info.type is Type.TEXT:
        raise Refusal(f"{said} is no number or category of the diary.")
    if units := UNITS.get(part.role):
        if info.type is not Type.NUMBER or standard(info.unit) not in ("", *units):
            raise Refusal(f"{said} is not a number in {' or '.join(units)}.")
    elif info.type is Type.NUMBER:
        if not part.condition:
            raise Refusal(f"{said} is a number. Say when it is abnormal, such as >= 1.")
        return replace(part, variable=info.name)
    if part.condition:
        raise Refusal(f"{said} is read by the score's own table, and takes no threshold.")
    return replace(part, variable=info.name)


def check_answers(part: Part, table: Table) -> None:
    answers = {**NEWS2, **SYMPTOMS}[part.role]
    if isinstance(answers, Answers) and not part.condition:
        for text in TextIndex.of(table, part.variable).texts:
            if fold(text) not in answers.words:
                raise Refusal(
                    f"{PARTS[part.role]}: “{part.variable}” has the answer “{text[:80]}”, which "
                    f"the score does not know. It knows: {', '.join(answers.words)}."
                )


def idle_clauses(rule: Rule, table: Table) -> list[Leaf]:
    return [clause for clause in leaves(rule.clauses) if not np.any(holds(clause, table))]


def variable_named(name: str, table: Table) -> VariableInfo:
    if info := _find(name, table):
        return info
    raise Refusal(f"There is no variable “{name}”.{nearest(name, table.variables)}")


def _check(clause: Clause, table: Table) -> Clause:
    if isinstance(clause, Group):
        return replace(clause, clauses=tuple(_check(member, table) for member in clause.clauses))
    try:
        if isinstance(clause, Comparison):
            return replace(clause, feature=check_feature(clause.feature, table))
        return _check_text(clause, table)
    except Refusal as refusal:
        raise Refusal(f"{clause_text(clause)}: {refusal}") from None


def _check_text(clause: Category | Words, table: Table) -> Leaf:
    info = variable_named(clause.variable, table)
    if info.type is Type.NUMBER:
        raise Refusal(f"“{info.name}” is a number. Compare it with one, without quotes.")
    return replace(clause, variable=info.name)


def check_feature(feature: Feature, table: Table) -> Feature:
    if feature.window:
        table.clock.steps_in(feature.window)
    if feature.kind in LOOKING_AHEAD and table.clock.step != "1d":
        raise Refusal(f"It compares whole days, and this cohort has steps of {table.clock.step}.")
    if feature.parts:
        parts = tuple(check_part(part, table) for part in feature.parts)
        if len({(part.variable, part.condition) for part in parts}) < len(parts):
            raise Refusal("One variable stands for two parts, so it would count twice.")
        return replace(feature, parts=parts)
    if feature.kind in OVER_EVENTS:
        return feature
    if feature.kind in OVER_GROUP:
        if not (members := group_members(table, feature.name)):
            groups = {
                info.group for info in table.variables.values() if info.group and info.is_in_diary
            }
            raise Refusal(
                f"There is no group of numbers “{feature.name}”.{nearest(feature.name, groups)}"
            )
        return replace(feature, name=table.variables[members[0]].group)
    info = variable_named(feature.name, table)
    if info.type is not Type.NUMBER:
        raise Refusal(f'“{info.name}” is not a number. Use = "a value" or contains "a word".')
    if info.is_attribute and feature.kind is not Kind.VALUE:
        raise Refusal(f"“{info.name}” describes the patient, and has no history.")
    return replace(feature, name=info.name)


def _find(name: str, table: Table) -> VariableInfo | None:
    """Also by the heading that a wide table had for it, such as “Weight (kg)”."""
    if name in table.variables:
        return table.variables[name]
    known = {name_key(info.name): info for info in table.variables.values()}
    bare, unit = split_heading(name)
    info = known.get(name_key(bare))
    return known.get(name_key(name)) or (info if info and same_unit(unit, info.unit) else None)
