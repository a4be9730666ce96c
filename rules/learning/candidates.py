"""The clauses that a learner may choose from, and the training rows on which each holds."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from patients.data import Floats, Integers, Type
from patients.features import Feature, Threshold, feature_values
from patients.offered import FEWEST_PATIENTS
from patients.table import Values
from patients.words import TextIndex, words_of
from rules.language.structure import Category, Comparison, Leaf, Rule, Words
from rules.learning.bits import Bits, pack, scatter
from rules.learning.problem import Problem

# Every value of a scale from 0 to 100 fits.
MOST_THRESHOLDS = 128

# From a feature's values on the training rows, of which there is at least one, to its thresholds.
Thresholds = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Candidates:
    """`bits[i]` is the set of `TrainingRows` on which `clauses[i]` holds."""

    clauses: Sequence[Leaf]
    bits: Bits

    def rule(self, chosen: Iterable[int]) -> Rule:
        """These clauses as a rule, with only the strictest of a feature's like comparisons."""
        kept: dict[object, Leaf] = {}
        for clause in (self.clauses[number] for number in chosen):
            if not isinstance(clause, Comparison):
                kept[clause] = clause
                continue
            key = clause.feature, clause.threshold.operator
            earlier = kept.get(key)
            if not isinstance(earlier, Comparison) or earlier.threshold.holds(
                np.array(clause.threshold.value)
            ):
                kept[key] = clause
        return Rule(tuple(kept.values()))


def reported_values(values: Floats, most: int = MOST_THRESHOLDS) -> Floats:
    """Distinct values, thinned evenly by rank. Four digits turn 37.99998 back into 38."""
    distinct = np.unique(values)
    if len(distinct) > most:
        distinct = distinct[np.linspace(0, len(distinct) - 1, most).round().astype(int)]
    return np.array([float(f"{value:.4g}") for value in distinct.tolist()])


class TrainingRows:
    """A problem's open rows in the order of the bits, and the candidates over them.

    Bit `i` is table row `index[i]`. The positive rows come first, so that counting them reads
    only a few words.
    """

    def __init__(self, problem: Problem) -> None:
        self.table, self.banned_words = problem.table, problem.banned_words
        self.variables = {
            name: info
            for name, info in sorted(self.table.variables.items())
            if name not in problem.banned_variables
        }
        positive = problem.labels.positive & problem.open_rows
        self.positives = int(positive.sum())
        self.index: Integers = np.concatenate(
            [np.flatnonzero(positive), np.flatnonzero(problem.open_rows & ~positive)]
        )
        self.positive: Bits = pack(positive[self.index])
        self.negative: Bits = pack(~positive[self.index])
        self._bit_of = np.full(len(self.table), -1)
        self._bit_of[self.index] = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.index)

    def todays_candidates(self, thresholds: Thresholds = reported_values) -> Candidates:
        """Clauses on every variable and attribute as reported, with no history."""
        parts = []
        for name, info in self.variables.items():
            if info.type is Type.NUMBER:
                # Learners take the first of equals. Towards the worse end, a rule goes on firing
                # beyond the values that it was trained on.
                operators = ("<=", ">=") if info.worse == "low" else (">=", "<=")
                parts.append(self.comparisons(Feature(name), thresholds, operators))
            else:
                parts.append(self.words(name) if info.type is Type.TEXT else self.categories(name))
        return self.join(parts)

    def join(self, parts: Sequence[Candidates]) -> Candidates:
        nothing = np.empty((0, len(self.positive)), dtype=np.uint64)
        lists = [part.clauses for part in parts]
        starts = [0, *accumulate(map(len, lists))]

        def clause(number: int) -> Leaf:
            part = bisect_right(starts, number) - 1
            return lists[part][number - starts[part]]

        return Candidates(
            _OnDemand(starts[-1], clause),
            np.concatenate([nothing, *(part.bits for part in parts)]),
        )

    def comparisons(
        self,
        feature: Feature,
        thresholds: Thresholds = reported_values,
        operators: Sequence[str] = (">=", "<="),
    ) -> Candidates:
        """For each of `>=` and `<=` that is asked for, its thresholds from the strictest on."""
        bit, value = self.among(feature_values(self.table, feature))
        if not len(bit):
            return self.join([])
        levels = np.unique(thresholds(value))
        return self.join([self.beyond(feature, way, levels, bit, value) for way in operators])

    def among(self, values: Values) -> tuple[Integers, Floats]:
        """The bit and the number of each value that is on a training row."""
        bit = self._bit_of[values.row]
        known = bit >= 0
        return bit[known], np.asarray(values.value[known], dtype=float)

    def beyond(
        self, feature: Feature, operator: str, ascending: Floats, bit: Integers, value: Floats
    ) -> Candidates:
        sign = {"<=": 1, ">=": -1}[operator]
        levels = ascending[::sign]
        strictest_met = (sign * levels).searchsorted(sign * value)
        bits = scatter(strictest_met, bit, len(levels) + 1, len(self))[:-1]
        clauses = _OnDemand(len(levels), partial(_comparison, feature, operator, levels))
        return Candidates(clauses, np.bitwise_or.accumulate(bits, out=bits))

    def words(self, variable: str) -> Candidates:
        index = TextIndex.of(self.table, variable)
        words, _, bits = self._common(index, index.texts_with)
        # Folding twice can change a rare word, and the evaluator would then look for another.
        usable = [
            number
            for number, word in enumerate(words)
            if words_of(word) == [word] and word not in self.banned_words
        ]
        return Candidates([Words(variable, words[number]) for number in usable], bits[usable])

    def categories(self, variable: str) -> Candidates:
        index = TextIndex.of(self.table, variable)
        spellings = defaultdict(list)
        for number, folded in enumerate(index.folded):
            spellings[folded].append(number)
        _, texts, bits = self._common(index, spellings)
        return Candidates([Category(variable, index.texts[text]) for text in texts], bits)

    def _common(
        self, index: TextIndex, texts_with: Mapping[str, list[int]]
    ) -> tuple[list[str], Integers, Bits]:
        """The terms that enough patients have, each with its first training text and its rows."""
        terms = sorted(texts_with)
        sizes = np.array([len(texts_with[term]) for term in terms], dtype=np.int64)
        text = np.fromiter(chain.from_iterable(texts_with[term] for term in terms), np.int64)

        readings = np.flatnonzero(self._bit_of[index.row] >= 0)
        readings = readings[np.argsort(index.code[readings], kind="stable")]
        starts = index.code[readings].searchsorted(np.arange(len(index.texts) + 1))
        counts = np.diff(starts)[text]
        term = np.repeat(np.repeat(np.arange(len(terms)), sizes), counts)
        at = readings[np.repeat(starts[text + 1] - counts.cumsum(), counts) + np.arange(len(term))]
        row = index.row[at]

        patients = scatter(term, self.table.patient[row], len(terms), len(self.table.patients))
        common = np.bitwise_count(patients).sum(axis=1) >= FEWEST_PATIENTS
        chosen, kept = np.flatnonzero(common), common[term]
        line = (common.cumsum() - 1)[term[kept]]
        return (
            [terms[number] for number in chosen],
            index.code[at[term.searchsorted(chosen)]],
            scatter(line, self._bit_of[row[kept]], len(chosen), len(self)),
        )


class _OnDemand(Sequence[Leaf]):
    """A search reads a few dozen clauses, and making all of them would take longer than it does."""

    def __init__(self, length: int, make: Callable[[int], Leaf]) -> None:
        self.numbers, self.make = range(length), make

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, at: Any) -> Any:
        chosen = self.numbers[at]
        return [*map(self.make, chosen)] if isinstance(at, slice) else self.make(chosen)


def _comparison(feature: Feature, operator: str, levels: Floats, number: int) -> Comparison:
    return Comparison(feature, Threshold(operator, float(levels[number])))
