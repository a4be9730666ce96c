"""Which of a cohort's variables rules need."""

from collections.abc import Iterable, Mapping

from patients.data import VariableInfo, name_key
from patients.features import OVER_GROUP
from rules.language.structure import Rule, features_of


def variables_read(rules: Iterable[Rule], variables: Mapping[str, VariableInfo]) -> set[str]:
    """What the clauses read: by name, as a part of a score, or as a member of a group."""
    features = features_of(rules)
    names = {feature.name for feature in features if feature.kind not in OVER_GROUP}
    names |= {part.variable for feature in features for part in feature.parts}
    groups = {name_key(feature.name) for feature in features if feature.kind in OVER_GROUP}
    return {
        name
        for name, info in variables.items()
        if name in names or (info.is_in_diary and name_key(info.group) in groups)
    }


def variables_tested(rules: Iterable[Rule], variables: Iterable[str]) -> set[str]:
    """What the tests ask for. A rule may be older than the variable, and spell it otherwise."""
    keys = {name_key(test.variable) for rule in rules if (test := rule.consequence.measurement)}
    return {name for name in variables if name_key(name) in keys}
