"""Making a draft of a standard score."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.errors import Refusal
from core.rights import Actor
from evaluation.figures import Figures
from evaluation.frozen import open_study
from evaluation.models import Study
from patients.clock import Duration
from patients.features import lacking
from rules.editing import checked, create_rule_set
from rules.insight.scoring import figures_of
from rules.language.printer import rule_text
from rules.models import RuleSet, Status
from rules.standards import DEFINITIONS, Choice, ready_rules, score_feature


@dataclass(frozen=True)
class Offer:
    """A standard score on development patients. With a `problem`, it has no rules and figures."""

    name: str
    label: str
    description: str
    looks_ahead: bool
    rules: list[str]
    missing: list[str]
    figures: Figures | None
    problem: str


def offers(study: Study, chosen: Mapping[str, Choice], limit: Duration | None) -> list[Offer]:
    opened, found = open_study(study), []
    for name, each in DEFINITIONS.items():
        about = name, each.label, each.description, each.looks_ahead
        try:
            rules = [checked(r, study) for r in ready_rules(name, opened.table, chosen, limit)]
        except Refusal as refusal:
            found.append(Offer(*about, [], [], None, str(refusal)))
            continue
        missing = lacking(score_feature(each.kind, opened.table, chosen, limit))
        figures = figures_of(opened.development, rules)
        found.append(Offer(*about, [*map(rule_text, rules)], [*missing], figures, ""))
    return found


def create_standard(
    *,
    by: Actor,
    study: Study,
    name: str,
    chosen: Mapping[str, Choice] | None = None,
    limit: Duration | None = None,
) -> RuleSet:
    """`chosen` overrides the proposed variables, and `limit` how long readings are carried."""
    rules = ready_rules(name, open_study(study).table, chosen, limit)
    return create_rule_set(
        by=by,
        study=study,
        name=DEFINITIONS[name].label,
        origin=RuleSet.Origin.STANDARD,
        rules=[(checked(rule, study), Status.ACCEPTED) for rule in rules],
    )
