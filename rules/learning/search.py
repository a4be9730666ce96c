"""A beam search for the few short rules that gain most on rows of known or estimated risk."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numba
import numpy as np

from patients.data import Floats, Integers
from rules.language.structure import Group, Rule
from rules.learning.bits import Bits, pack, popcount
from rules.learning.pool import Pool

MOST_RULES = 7
MOST_CLAUSES = 3
WIDTH = 4
# A risk is held in so many binary digits, each a set of rows.
DIGITS = 4
# So many words of every set fit in the fastest cache together.
TILE = 256
# The weight of information gain against the price, for rules that have yet to pay.
PROMISE = 0.3
SWAPS = 2


class Pattern(NamedTuple):
    """A rule as positions in the pool. All of them must hold, or else two of the three."""

    clauses: tuple[int, ...]
    two_of: bool = False

    def rule(self, pool: Pool) -> Rule:
        rule = pool.candidates.rule(self.clauses)
        return Rule((Group(2, rule.clauses),)) if self.two_of else rule

    def covers(self, pool: Pool) -> Bits:
        bits = pool.candidates.bits[list(self.clauses)]
        if self.two_of:
            return np.asarray(bits[0] & bits[1] | (bits[0] ^ bits[1]) & bits[2])
        return np.asarray(np.bitwise_and.reduce(bits) & pool.rows)


def covered(patterns: Iterable[Pattern], pool: Pool) -> Bits:
    rows = np.zeros_like(pool.rows)
    for pattern in patterns:
        rows |= pattern.covers(pool)
    return rows


def in_digits(risk: Floats) -> Bits:
    """Each row's rounding error is passed on to the next, so that sums stay right."""
    whole = np.diff(np.floor(risk.cumsum(dtype=float) * (2**DIGITS - 1)), prepend=0)
    levels = whole.clip(0, 2**DIGITS - 1).astype(np.uint8)
    return np.array([pack(levels >> digit & 1 > 0) for digit in range(DIGITS)])


class Search:
    """A rule gains `miss_cost` for each expected positive row, and loses 1 for each other row.

    `risk` is from `in_digits`, or the pool's `outcomes`. Only the `chosen` clauses are used, and
    each costs its `price` times its rarity.
    """

    def __init__(
        self,
        pool: Pool,
        rows: Bits,
        risk: Bits,
        chosen: Integers,
        miss_cost: float,
        price: Floats,
        *,
        groups: bool,
    ) -> None:
        self.pool, self.rows, self.risk, self.chosen = pool, rows, risk, chosen
        self.miss_cost, self.groups = miss_cost, groups
        self.price = price * pool.rarity
        self.variable = pool.variable[chosen]
        self._summed: dict[bytes, Floats] = {}
        hits, size = self._weigh(rows)
        self.base_rate = hits / max(size, 1)

    def cover(self, caution: float = 1) -> list[Pattern]:
        """Add rules for the rows that are left, while one pays."""
        return self._fill([], caution)

    def improve(self, patterns: Sequence[Pattern]) -> list[Pattern]:
        """Put each rule's best rival, given the others, in its place."""
        patterns = list(patterns)
        for _ in range(SWAPS):
            before = list(patterns)
            for pattern in before:
                patterns.remove(pattern)
                left = self.rows & ~covered(patterns, self.pool)
                gain = self._gain(pattern, left) if self._is_supported(pattern, left) else 0
                rivals = [self._polish(gain, pattern, left, 1), self._best(left, 1)]
                gain, best = max(rivals, key=lambda rival: rival[0])
                patterns += [best] if gain > 0 else []
            patterns = self._fill(patterns, 1)
            if patterns == before:
                break
        return patterns

    def _gain(self, pattern: Pattern, rows: Bits) -> float:
        hits, size = self._weigh(pattern.covers(self.pool) & rows)
        return (self.miss_cost + 1) * hits - size - self._price(pattern)

    def _fill(self, patterns: list[Pattern], caution: float) -> list[Pattern]:
        while len(patterns) < MOST_RULES and len(self.chosen) and self.base_rate:
            gain, best = self._best(self.rows & ~covered(patterns, self.pool), caution)
            if gain <= 0:
                break
            patterns = [*patterns, best]
        return patterns

    def _best(self, rows: Bits, caution: float) -> tuple[float, Pattern]:
        beam: list[tuple[int, ...]] = [()]
        gain, best = 0.0, Pattern(())
        for length in range(1, MOST_CLAUSES + 1):
            gain, best, hits, size = self._complete(beam, rows, caution, gain, best)
            if length == MOST_CLAUSES or not (beam := self._most_promising(beam, hits, size)):
                break
        return self._polish(gain, best, rows, caution)

    def _polish(
        self, gain: float, pattern: Pattern, rows: Bits, caution: float
    ) -> tuple[float, Pattern]:
        """Exchange, add or drop a clause while that gains."""
        while clauses := pattern.clauses:
            starts = [clauses[:at] + clauses[at + 1 :] for at in range(len(clauses))]
            starts += [clauses] if len(clauses) < MOST_CLAUSES else [(one,) for one in clauses]
            gain, better, *_ = self._complete(starts, rows, caution, gain, pattern)
            if better == pattern:
                break
            pattern = better
        return gain, pattern

    def _complete(
        self,
        starts: list[tuple[int, ...]],
        rows: Bits,
        caution: float,
        gain: float,
        best: Pattern,
    ) -> tuple[float, Pattern, Floats, Floats]:
        """The best rule that is a start and one more clause, unless `best` gains more.

        Also the hits and the size of each start with each clause.
        """
        bits, shapes = self.pool.candidates.bits, [Pattern(start) for start in starts]
        undecided = [shape.covers(self.pool) & rows for shape in shapes]
        decided = [(0.0, 0.0)] * len(starts)
        for start, both in zip(starts, list(undecided), strict=True):
            if self.groups and len(start) == 2 and len(set(self.pool.variable[list(start)])) == 2:
                shapes.append(Pattern(start, two_of=True))
                undecided.append((bits[start[0]] ^ bits[start[1]]) & rows)
                decided.append(self._weigh(both))
        hits, size = self._sums(undecided)
        more_hits, more_size = np.array(decided).T[:, :, None]
        gains = (self.miss_cost + caution) * (hits + more_hits) - caution * (size + more_size)
        gains -= self._prices(shapes)
        for number in range(len(starts), len(shapes)):
            for variable in self.pool.variable[list(shapes[number].clauses)]:
                gains[number, self.variable == variable] = 0
        # The margin keeps rounding errors from choosing among equals.
        gains = gains.round(6)
        for at in _descending(gains, gain + 1e-5, 20):
            shape, clause = shapes[at[0]], int(self.chosen[at[1]])
            pattern = shape._replace(clauses=(*shape.clauses, clause))
            if self._is_supported(pattern, rows):
                return gains[at], pattern, hits, size
        return gain, best, hits, size

    def _most_promising(
        self, beam: list[tuple[int, ...]], hits: Floats, size: Floats
    ) -> list[tuple[int, ...]]:
        """One for each choice of families, or the beam fills with neighbouring thresholds."""
        information = hits * np.log((hits + 1e-9) / (size + 1e-6) / self.base_rate)
        promise = PROMISE * self.miss_cost * information[: len(beam)]
        promise -= self._prices([Pattern(start) for start in beam])
        promise[hits[: len(beam)] == 0] = -np.inf
        found: dict[frozenset[int], tuple[int, ...]] = {}
        for start, clause in _descending(promise, -np.inf, 30 * WIDTH):
            clauses = (*beam[start], int(self.chosen[clause]))
            found.setdefault(frozenset(self.pool.family[list(clauses)].tolist()), clauses)
            if len(found) == WIDTH:
                break
        return list(found.values())

    def _is_supported(self, pattern: Pattern, rows: Bits) -> bool:
        return self.pool.supports(pattern.covers(self.pool) & rows)

    def _price(self, pattern: Pattern) -> float:
        return float(sum(self.price[clause] for clause in pattern.clauses))

    def _prices(self, shapes: list[Pattern]) -> Floats:
        return np.add.outer([self._price(shape) for shape in shapes], self.price[self.chosen])

    def _sums(self, sets: list[Bits]) -> Floats:
        """Swapping comes back to the same sets of rows again and again."""
        keys = [rows.tobytes() for rows in sets]
        if new := {k: rows for k, rows in zip(keys, sets, strict=True) if k not in self._summed}:
            found = sums(
                self.pool.candidates.bits, self.chosen, np.array([*new.values()]), self.risk
            )
            self._summed.update(zip(new, np.stack(found, axis=1), strict=True))
        return np.stack([self._summed[key] for key in keys], axis=1)

    def _weigh(self, rows: Bits) -> tuple[float, float]:
        hits, size = sums(rows[None], np.zeros(1, np.int64), rows[None], self.risk)
        return hits.item(), size.item()


def _descending(scores: Floats, above: float, most: int) -> Iterable[tuple[int, int]]:
    """Where the highest scores are. Of equals, the first comes first."""
    flat = scores.ravel()
    at = np.flatnonzero(flat > above)
    if len(at) > most:
        at = at[flat[at] >= np.partition(flat[at], -most)[-most]]
    at = at[np.argsort(-flat[at], kind="stable")[:most]]
    return (divmod(position, scores.shape[1]) for position in at.tolist())


@numba.njit(  # type: ignore[untyped-decorator, unused-ignore]
    "UniTuple(float64[:, ::1], 2)(uint64[:, ::1], int64[::1], uint64[:, ::1], uint64[:, ::1])",
    cache=True,
    nogil=True,
)
def sums(bits: Bits, chosen: Integers, sets: Bits, risk: Bits) -> tuple[Floats, Floats]:
    """For each set and chosen clause, the risk and the number of the rows that they share."""
    hits, size = np.zeros((len(sets), len(chosen))), np.zeros((len(sets), len(chosen)))
    for start in range(0, bits.shape[1], TILE):
        tile = slice(start, start + TILE)
        for column in range(len(chosen)):
            clause = bits[chosen[column], tile]
            for line in range(len(sets)):
                rows, total, count = sets[line, tile], 0, 0
                if len(risk) == DIGITS:
                    one, two, four, eight = (
                        risk[0, tile],
                        risk[1, tile],
                        risk[2, tile],
                        risk[3, tile],
                    )
                    for word in range(len(rows)):
                        both = clause[word] & rows[word]
                        count += popcount(both)
                        total += popcount(both & one[word]) + 2 * popcount(both & two[word])
                        total += 4 * popcount(both & four[word]) + 8 * popcount(both & eight[word])
                else:
                    positive = risk[0, tile]
                    for word in range(len(positive)):
                        total += popcount(clause[word] & rows[word] & positive[word])
                    for word in range(len(rows)):
                        count += popcount(clause[word] & rows[word])
                hits[line, column] += total
                size[line, column] += count
    return hits / ((1 << len(risk)) - 1), size
