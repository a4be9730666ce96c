"""Single edits that would make a rule set cheaper, short of those that fit one lucky patient."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from patients.data import Mask
from patients.features import feature_values
from patients.table import Table
from rules.evaluator import fires
from rules.language.structure import Clause, Comparison, Group, Leaf, Rule, feature_of, leaves
from rules.learning.bits import pack
from rules.learning.pool import FEWEST_PATIENTS, Pool, make_pool, round_thresholds
from rules.learning.problem import Problem
from rules.learning.risk import evidence

MOST_SUGGESTIONS = 5
MOST_ADDITIONS = 3
# A study has one for each set of bans, and each takes kilobytes a row.
MOST_POOLS = 3

Kind = Literal["add", "move", "drop"]


@dataclass(frozen=True)
class Suggestion:
    kind: Kind
    rule: Rule


@dataclass(frozen=True)
class _Question:
    """A problem, equal to any other on its table that has the same candidates."""

    key: object
    problem: Problem = field(compare=False)


def suggest(problem: Problem, rule: Rule) -> list[Suggestion]:
    """The best first, and one for each clause. The rest of the set is `problem.kept`."""
    table, rows, positive = problem.table, problem.open_rows, problem.labels.positive
    key = problem.rows.tobytes(), positive.tobytes(), problem.banned_variables, problem.banned_words
    pool = table.remember(_pool, _Question(key, replace(problem, kept=())), most=MOST_POOLS)
    now = fires(rule, table) & rows
    worth = np.where(positive, problem.miss_cost, -1)

    def saving(edited: Rule) -> float:
        """Nothing unless several patients gain, and a gain is left without the luckiest."""
        then = fires(edited, table) & rows
        changed = np.flatnonzero(then != now)
        saved = np.where(then[changed], worth[changed], -worth[changed])
        by_patient = np.bincount(table.patient[changed], saved)
        if (by_patient > 0).sum() < FEWEST_PATIENTS or saved.sum() <= by_patient.max():
            return 0
        return float(saved.sum()) if pool.supports(pack(then[pool.index])) else 0

    best: dict[object, tuple[float, Suggestion]] = {}

    def offer(subject: object, kind: Kind, clauses: tuple[Clause, ...]) -> None:
        edited = replace(rule, clauses=clauses)
        if (gain := saving(edited)) > best.get(subject, (0,))[0]:
            best[subject] = gain, Suggestion(kind, edited)

    for number, leaf in enumerate(leaves(rule.clauses)):
        offer(number, "drop", _replaced(rule.clauses, leaf, None))
        for moved in _moves(leaf, problem):
            offer(number, "move", _replaced(rule.clauses, leaf, moved))
    for clause in _additions(pool, now if rule.clauses else rows, table):
        # A stricter threshold on what the rule already compares is a move.
        if _subject(clause) not in map(_subject, rule.clauses):
            offer(_subject(clause), "add", (*rule.clauses, clause))
        if sum(one.kind == "add" for _, one in best.values()) == MOST_ADDITIONS:
            break
    ranked = dict.fromkeys(one for _, one in sorted(best.values(), key=lambda each: -each[0]))
    return list(ranked)[:MOST_SUGGESTIONS]


def _pool(table: Table, question: _Question) -> Pool:
    return make_pool(question.problem)


def _additions(pool: Pool, fired: Mask, table: Table) -> Iterator[Leaf]:
    """The most telling clause on each variable, of those that tell more than luck would.

    Any clause makes a poor rule cheaper, merely by making it fire less.
    """
    net = evidence(pool, pack(fired[pool.index])) - pool.rarity
    order = np.argsort(-net, kind="stable")[: (net > 0).sum()]
    _, first = np.unique(pool.variable[order], return_index=True)
    for clause in order[np.sort(first)[: 4 * MOST_ADDITIONS]].tolist():
        leaf = pool.candidates.clauses[clause]
        info = table.variables.get(feature_of(leaf).name)
        # An attribute repeats on all of a patient's rows, which overstates its evidence.
        if not (info and info.is_attribute) or net[clause] > pool.rarity[clause]:
            yield leaf


def _moves(leaf: Leaf, problem: Problem) -> Iterator[Leaf]:
    if isinstance(leaf, Comparison) and leaf.threshold.operator not in ("=", "!="):
        values = feature_values(problem.table, leaf.feature)
        if len(known := np.sort(values.value[problem.rows[values.row]].astype(float))):
            for level in round_thresholds(known).tolist():
                yield replace(leaf, threshold=replace(leaf.threshold, value=level))


def _replaced(clauses: tuple[Clause, ...], old: Leaf, new: Leaf | None) -> tuple[Clause, ...]:
    """A group that loses a member asks for no more than it has, and dissolves at one member."""
    result: list[Clause] = []
    for clause in clauses:
        if isinstance(clause, Group):
            members = _replaced(clause.clauses, old, new)
            needed = min(clause.needed, len(members))
            result += [Group(needed, members)] if len(members) > 1 else members
        elif clause is not old:
            result.append(clause)
        elif new:
            result.append(new)
    return tuple(result)


def _subject(clause: Clause) -> object:
    return (clause.feature, clause.threshold.operator) if isinstance(clause, Comparison) else clause
