"""A rule explains itself: what each clause does, what it adds to the set, and what is amiss."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from core.errors import nearest
from evaluation.figures import Figures, Scorer
from patients.data import fold
from patients.features import ON_OWN_SCALE, feature_values, highest_score
from patients.table import Table
from rules.insight.scoring import figures_of, firing
from rules.language.sentences import Speaker
from rules.language.structure import Category, Clause, Comparison, Leaf, Rule, leaves, looks_ahead

# Below this share of a rule's alerts, an overlap is not worth the reader's time.
NOTABLE_OVERLAP = 0.25
FEW_PATIENTS = 2


@dataclass(frozen=True)
class Stage:
    """What remains once this clause and those before it hold."""

    clause: str
    members: list[str]
    rows: int
    events: int


@dataclass(frozen=True)
class Overlap:
    key: int
    share: float


@dataclass(frozen=True)
class Explanation:
    """The `added_` figures are the set with this rule, less the set without it."""

    figures: Figures
    stages: list[Stage]
    added_events: int
    added_false_alarms: int
    added_cost: float
    overlaps: list[Overlap]
    warnings: list[str]


def explain(
    rule: Rule, others: Mapping[int, Rule], scorer: Scorer, speaker: Speaker
) -> Explanation:
    """`others` are the set's other active rules, by key."""
    figures = figures_of(scorer, [rule])
    without, together = (figures_of(scorer, [*others.values(), *own]) for own in ([], [rule]))
    stages = []
    for end, clause in enumerate(rule.clauses, start=1):
        left = figures_of(scorer, [Rule(rule.clauses[:end])])
        stages.append(Stage(*speaker.outline(clause), left.alerts, left.events_caught))
    alerts = np.flatnonzero(firing(scorer.table, [rule]) & scorer.rows)
    shares = {
        key: float(firing(scorer.table, [other])[alerts].mean())
        for key, other in others.items()
        if len(alerts)
    }
    overlaps = [Overlap(key, share) for key, share in shares.items() if share >= NOTABLE_OVERLAP]
    as_urgent = [
        o for o in others.values() if o.consequence.level.urgency >= rule.consequence.level.urgency
    ]
    warnings = list(_warnings(rule, figures, scorer, speaker))
    if len(alerts) and not rule.safety_net and firing(scorer.table, as_urgent)[alerts].all():
        warnings.append(
            "Redundant: other rules raise every one of its alerts, at least as urgently."
        )
    return Explanation(
        figures=figures,
        stages=stages,
        added_events=together.events_caught - without.events_caught,
        added_false_alarms=together.fp - without.fp,
        added_cost=together.cost - without.cost,
        overlaps=sorted(overlaps, key=lambda overlap: -overlap.share)[:3],
        warnings=warnings,
    )


def beyond_range(rule: Rule, table: Table) -> list[Leaf]:
    """The clauses that no plausible reading can satisfy."""
    return [clause for clause in leaves(rule.clauses) if _out_of_range(clause, table)]


def _warnings(rule: Rule, figures: Figures, scorer: Scorer, speaker: Speaker) -> Iterator[str]:
    if not rule.clauses:
        yield "This rule has no clause, so it never alerts. Add a clause, or remove the rule."
        return
    if looks_ahead(rule.clauses):
        yield "It needs tomorrow's diary: its figures are an upper bound, and it cannot go live."
    for leaf in beyond_range(rule, scorer.table):
        yield f"Impossible: “{speaker.clause(leaf)}” lies outside the plausible range."
    if (test := rule.consequence.measurement) and test.variable not in speaker.variables:
        hint = nearest(test.variable, speaker.variables)
        yield f"The cohort does not record “{test.variable}” yet. Check its spelling.{hint}"
    if not figures.alerts:
        yield _why_silent(rule, scorer, speaker)
        return
    if not figures.events_caught:
        yield f"It catches no {speaker.words.event}: all its alerts are false alarms."
    elif figures.patients_caught <= FEW_PATIENTS:
        who = "one patient" if figures.patients_caught == 1 else "two patients"
        yield f"It rests on {who}, so it may be chance."
    for leaf in leaves(rule.clauses):
        if isinstance(leaf, Comparison) and _met_by_all(leaf, scorer):
            yield f"Every value meets “{speaker.clause(leaf)}”, so it only says that there is one."
    for position, clause in enumerate(rule.clauses):
        rest = rule.clauses[:position] + rule.clauses[position + 1 :]
        if rest and figures_of(scorer, [Rule(rest)]).alerts == figures.alerts:
            yield f"Redundant: without “{speaker.clause(clause)}” it raises the same alerts."
            return  # Two clauses can make each other redundant, and only one may go.


def _why_silent(rule: Rule, scorer: Scorer, speaker: Speaker) -> str:
    for first, second in permutations(rule.clauses, 2):
        if _contradict(first, second):
            both = f"“{speaker.clause(first)}” and “{speaker.clause(second)}”"
            return f"Impossible: {both} contradict each other."
    for clause in rule.clauses:
        if not figures_of(scorer, [Rule((clause,))]).alerts:
            return (
                f"It matches nothing: no development patient ever meets “{speaker.clause(clause)}”."
            )
    return f"It matches nothing: its clauses never hold in the same {speaker.words.row}."


def _out_of_range(clause: Clause, table: Table) -> bool:
    if isinstance(clause, Comparison) and clause.feature.parts:
        return not clause.threshold.holds(np.array([highest_score(clause.feature)], float)).any()
    if not isinstance(clause, Comparison) or clause.feature.kind not in ON_OWN_SCALE:
        return False
    low, high = table.variables[clause.feature.name].plausible
    candidates = np.array([low, high, np.clip(clause.threshold.value, low, high)])
    return not clause.threshold.holds(candidates).any()


def _met_by_all(clause: Comparison, scorer: Scorer) -> bool:
    """Not asked of a variable with one value, such as a drug that is only recorded when taken."""
    values = feature_values(scorer.table, clause.feature)
    seen = values.value[scorer.rows[values.row]]
    return bool(len(seen) and clause.threshold.holds(seen).all() and seen.min() < seen.max())


def _contradict(first: Clause, second: Clause) -> bool:
    """Asked only of a silent rule, since two readings of one step can satisfy both."""
    if isinstance(first, Comparison) and isinstance(second, Comparison):
        low, high = sorted((first.threshold.value, second.threshold.value))
        points = np.array([-np.inf, low, (low + high) / 2, high, np.inf])
        both = first.threshold.holds(points) & second.threshold.holds(points)
        return first.feature == second.feature and not both.any()
    if isinstance(first, Category) and isinstance(second, Category):
        same = fold(first.value) == fold(second.value)
        return first.variable == second.variable and not first.negated and same == second.negated
    return False
