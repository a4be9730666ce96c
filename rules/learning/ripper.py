"""Cost-weighted RIPPER (Cohen, 1995), with the choices of WEKA's JRip and the paper's settings."""

from collections.abc import Sequence
from math import inf, log2

import numba
import numpy as np

from rules.language.structure import Rule
from rules.learning.bits import Bits, count_both, pack, unpack
from rules.learning.candidates import TrainingRows
from rules.learning.description_length import Code, Tally
from rules.learning.problem import Problem

OPTIMISATIONS = 2
# Adding rules stops once the description is this many bits longer than the shortest so far.
SURPLUS_BITS = 64

# Positions among the candidates, in the order of growth.
Clauses = tuple[int, ...]


def fit(
    problem: Problem, *, min_weight: float = 42, folds: int = 3, max_clauses: int | None = None
) -> list[Rule]:
    """Rules for the event, in the order of learning.

    Each covers positive rows that weigh `min_weight` or more. One part in `folds` of the rows
    prunes a rule, and the others grow it.
    """
    if folds < 2:
        raise ValueError("Growing and pruning need at least two folds.")
    search = _Search(problem, min_weight, folds, max_clauses)
    rules = search.extend([])
    for _ in range(OPTIMISATIONS):
        rules = search.reduce(search.extend(search.optimise(rules)))
    return [search.candidates.rule(rule) for rule in rules]


class _Search:
    def __init__(
        self, problem: Problem, min_weight: float, folds: int, max_clauses: int | None
    ) -> None:
        self.min_weight, self.folds = min_weight, folds
        self.max_clauses = inf if max_clauses is None else max_clauses
        self.random = np.random.default_rng(problem.seed)
        self.rows = rows = TrainingRows(problem)
        self.everything = rows.positive | rows.negative
        self.candidates = rows.todays_candidates()
        # Weights stand in the ratio of the costs and add up to the number of rows.
        total_cost = problem.miss_cost * rows.positives + len(rows) - rows.positives
        self.negative_weight = len(rows) / total_cost if total_cost else 1.0
        self.positive_weight = problem.miss_cost * self.negative_weight
        self.code = Code(len(self.candidates.clauses), *self._weigh(self.everything))

    def extend(self, rules: list[Clauses]) -> list[Clauses]:
        """Add rules for the positive rows that are left, until one is not worth having."""
        rules, left, surplus = list(rules), self._uncovered(rules, self.everything), 0.0
        while count_both(left, self.rows.positive):
            growing, pruning = self._split(left)
            rule = self._prune(self._grow((), growing), pruning, by_accuracy=False)
            if not rule:
                break
            with_rule = [*rules, rule]
            added = self._score(with_rule, len(rules)) - self._score(rules, len(rules))
            surplus = max(surplus + added + self.code.rule_bits(len(rule)), 0)
            if surplus > SURPLUS_BITS or self._tally([rule], left)[0].is_mostly_wrong:
                break
            rules, left = with_rule, self._uncovered([rule], left)
        return rules

    def optimise(self, rules: list[Clauses]) -> list[Clauses]:
        """Set each rule against a revision of it and a replacement, and keep the shortest."""
        done: list[Clauses] = []
        left = self.everything
        for position, rule in enumerate(rules):
            if not count_both(left, self.rows.positive):
                break
            if self._covered(rule, left).any():
                later = rules[position + 1 :]
                growing, pruning = self._split(left)
                pruning = self._uncovered(later, pruning)
                rivals = [
                    self._prune(self._grow(start, growing), pruning, by_accuracy=True)
                    for start in (rule, ())
                ]
                bits = {
                    rival: self.code.rule_bits(len(rival))
                    + self._score([*done, rival, *later], position + 1)
                    for rival in dict.fromkeys([rule, *rivals])
                    if rival
                }
                rule = min(bits, key=bits.__getitem__)
            done.append(rule)
            left = self._uncovered([rule], left)
        return done

    def reduce(self, rules: list[Clauses]) -> list[Clauses]:
        last_first = range(len(rules) - 1, -1, -1)
        dropped, _ = self.code.delete(self._tally(rules, self.everything), last_first)
        return [rule for position, rule in enumerate(rules) if position not in dropped]

    def _grow(self, rule: Clauses, rows: Bits) -> Clauses:
        rows = self._covered(rule, rows)
        while len(rule) < self.max_clauses:
            best = _best_clause(
                self.candidates.bits,
                rows & self.rows.positive,
                rows & self.rows.negative,
                self.positive_weight,
                self.negative_weight,
            )
            if best < 0:
                break
            rows = rows & self.candidates.bits[best]
            if self._weigh(rows)[0] < self.min_weight - 1e-6:
                break
            rule = (*rule, best)
        return rule

    def _prune(self, rule: Clauses, rows: Bits, *, by_accuracy: bool) -> Clauses:
        """The shortest of the rule's best beginnings; none if no beginning beats chance."""
        positive, negative = self._weigh(rows)
        if not rows.any():
            return rule
        # An empty rule means always alerting, which the language cannot say. Where that would
        # pay, the best beginning stands in for it.
        best = (positive + 1) / (positive + negative + 2) if positive <= negative else -inf
        length = 0
        for number, clause in enumerate(rule, start=1):
            rows = rows & self.candidates.bits[clause]
            hits, false_alarms = self._weigh(rows)
            if by_accuracy:
                worth = (hits + negative - false_alarms) / (positive + negative)
            else:
                worth = (hits + 1) / (hits + false_alarms + 2)
            if worth > best:
                best, length = worth, number
        return rule[:length]

    def _split(self, rows: Bits) -> tuple[Bits, Bits]:
        """Rows to grow on and rows to prune on, each with its share of both classes."""
        pruning = np.zeros(len(self.rows), dtype=bool)
        for of_class in (self.rows.positive, self.rows.negative):
            members = np.flatnonzero(unpack(rows & of_class, len(self.rows)))
            pruning[self.random.choice(members, len(members) // self.folds, replace=False)] = True
        packed = pack(pruning)
        return rows & ~packed, packed

    def _score(self, rules: list[Clauses], first_optional: int) -> float:
        """The bits of the errors, allowing for later rules that would be better deleted."""
        tallies = self._tally(rules, self.everything)
        return self.code.delete(tallies, range(first_optional, len(rules)))[1]

    def _tally(self, rules: Sequence[Clauses], rows: Bits) -> list[Tally]:
        tallies = []
        for rule in rules:
            covered = self._covered(rule, rows)
            tallies.append(Tally(len(rule), *self._weigh(covered)))
            rows = rows ^ covered
        return tallies

    def _covered(self, rule: Clauses, rows: Bits) -> Bits:
        for clause in rule:
            rows = rows & self.candidates.bits[clause]
        return rows

    def _uncovered(self, rules: Sequence[Clauses], rows: Bits) -> Bits:
        for rule in rules:
            rows = rows ^ self._covered(rule, rows)
        return rows

    def _weigh(self, rows: Bits) -> tuple[float, float]:
        return (
            self.positive_weight * count_both(rows, self.rows.positive),
            self.negative_weight * count_both(rows, self.rows.negative),
        )


@numba.njit(  # type: ignore[untyped-decorator, unused-ignore]
    "int64(uint64[:, ::1], uint64[::1], uint64[::1], float64, float64)", cache=True, nogil=True
)
def _best_clause(
    bits: Bits, positive: Bits, negative: Bits, positive_weight: float, negative_weight: float
) -> int:
    """The first candidate with the highest information gain on these rows; -1 if none gains."""
    end = len(positive)
    while end and not positive[end - 1]:
        end -= 1
    positive = positive[:end]
    hits = positive_weight * count_both(positive, positive)
    before = log2((hits + 1) / (hits + negative_weight * count_both(negative, negative) + 1))
    best, best_gain = -1, 1e-9
    for clause in range(len(bits)):
        hits = positive_weight * count_both(positive, bits[clause])
        # Most clauses could not win even with no false alarm, so theirs are never counted.
        if hits * -before > best_gain:
            false_alarms = negative_weight * count_both(negative, bits[clause])
            gain = hits * (log2((hits + 1) / (hits + false_alarms + 1)) - before)
            if gain > best_gain:
                best, best_gain = clause, gain
    return best
