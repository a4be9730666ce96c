"""The learner's suggested edits, each in words and with its effect on the whole set."""

from dataclasses import dataclass

from evaluation.figures import Figures, Scorer
from rules.insight.scoring import figures_of
from rules.language.printer import rule_text
from rules.language.sentences import Speaker
from rules.language.structure import Rule, leaves, looks_ahead
from rules.learning.problem import Problem


@dataclass(frozen=True)
class Advice:
    """`rule` is the edited rule as text. The `more_` figures are against the set as it is."""

    description: str
    rule: str
    figures: Figures
    more_events: int
    more_false_alarms: int
    more_cost: float


def advise(rule: Rule, problem: Problem, scorer: Scorer, speaker: Speaker) -> list[Advice]:
    """The set's other rules are `problem.kept`. A safety net is not to be traded for cost."""
    from rules.learning.suggestions import suggest  # Importing numba takes a third of a second.

    if rule.safety_net or looks_ahead(rule.clauses):
        return []
    now, advice = figures_of(scorer, [*problem.kept, rule]), []
    for each in suggest(problem, rule):
        old, new = (list(leaves(one.clauses)) for one in (rule, each.rule))
        gone = " and ".join(f"“{speaker.clause(clause)}”" for clause in old if clause not in new)
        come = " and ".join(f"“{speaker.clause(clause)}”" for clause in new if clause not in old)
        then = figures_of(scorer, [*problem.kept, each.rule])
        advice.append(
            Advice(
                {"add": f"Add {come}", "move": f"Change {gone} to {come}", "drop": f"Drop {gone}"}[
                    each.kind
                ],
                rule_text(each.rule),
                then,
                then.events_caught - now.events_caught,
                then.fp - now.fp,
                then.cost - now.cost,
            )
        )
    return advice
