"""Keeps released rules firing as they were reviewed, whatever happens to variables."""

from collections.abc import Collection, Mapping
from typing import Any

from django.dispatch import receiver

from core.errors import Refusal
from evaluation.frozen import frozen_variables
from patients.data import VariableInfo, name_key
from patients.features import OVER_GROUP
from patients.loading import load_variables
from patients.models import Cohort, variables_changing
from rules.language.structure import Comparison, Rule, leaves
from rules.models import RELEASED, Version


@receiver(variables_changing)
def refuse_altering_released_rules(
    cohort: Cohort, changed: list[VariableInfo], removed: Collection[str] = (), **kwargs: Any
) -> None:
    for rule_set in cohort.rule_sets.filter(state__in=RELEASED):
        old = load_variables(cohort)
        new = {name: info for name, info in old.items() if name not in removed}
        if names := _altered(rule_set.latest().active, old, new | {v.name: v for v in changed}):
            raise Refusal(
                f"This change to {', '.join(names)} would alter the "
                f"released rules of {rule_set}. Retire them first."
            )


def changed_since_study(version: Version) -> list[str]:
    study = version.rule_set.study
    return _altered(version.active, frozen_variables(study), load_variables(study.cohort))


def _altered(
    rules: list[Rule], old: Mapping[str, VariableInfo], new: Mapping[str, VariableInfo]
) -> list[str]:
    before, after = meaning(rules, old), meaning(rules, new)
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def meaning(rules: list[Rule], variables: Mapping[str, VariableInfo]) -> dict[str, object]:
    """For each variable that the rules' clauses read, all that decides how they read it."""
    names, groups = set(), set()
    for clause in (clause for rule in rules for clause in leaves(rule.clauses)):
        if not isinstance(clause, Comparison):
            names.add(clause.variable)
        elif clause.feature.kind in OVER_GROUP:
            groups.add(name_key(clause.feature.name))
        else:
            names |= {clause.feature.name, *(part.variable for part in clause.feature.parts)}
    return {
        name: (info.type, info.unit, info.plausible, info.period, group in groups and group)
        for name, info in variables.items()
        if (group := name_key(info.group) * info.is_in_diary) in groups or name in names
    }
