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
from rules.language.structure import Rule, features_of
from rules.language.variables import variables_read, variables_tested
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
    before, after = _meaning(rules, old), _meaning(rules, new)
    names = {name for name in before | after if before.get(name) != after.get(name)}
    for name in variables_tested(rules, old):
        # A release makes a bare variable for a new test, which may then be described once.
        is_bare = not old[name].unit and old[name].min is None and old[name].max is None
        if name not in new or (not is_bare and _scale(old[name]) != _scale(new[name])):
            names.add(name)
    return sorted(names)


def _meaning(rules: list[Rule], variables: Mapping[str, VariableInfo]) -> dict[str, object]:
    """For each variable that the rules' clauses read, all that decides how they read it."""
    groups = {name_key(each.name) for each in features_of(rules) if each.kind in OVER_GROUP}
    return {
        name: (_scale(info), groups & {name_key(info.group)} if info.is_in_diary else set())
        for name in sorted(variables_read(rules, variables))
        for info in [variables[name]]
    }


def _scale(info: VariableInfo) -> tuple[object, ...]:
    return info.type, info.unit, info.plausible, info.period
