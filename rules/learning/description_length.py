"""How many bits it takes to send a list of rules and the rows that it gets wrong.

The code is that of Quinlan, "MDL and categorical theories (continued)", 1995, as RIPPER uses it.
All sizes are weights, not counts of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2
from typing import NamedTuple

# Many candidate clauses say nearly the same, so RIPPER counts only half of a rule's bits.
REDUNDANCY = 0.5


class Tally(NamedTuple):
    """A rule's length, and the weight that it covers and no rule before it does."""

    clauses: int
    hits: float
    false_alarms: float

    @property
    def is_mostly_wrong(self) -> bool:
        return self.false_alarms >= self.hits


@dataclass(frozen=True)
class Code:
    candidates: int
    positive: float
    negative: float

    def rule_bits(self, clauses: int) -> float:
        length = log2(clauses) + (2 * log2(log2(clauses)) if clauses > 1 else 0)
        return REDUNDANCY * (length + _subset_bits(self.candidates, clauses, clauses))

    def error_bits(self, hits: float, false_alarms: float) -> float:
        total, missed = self.positive + self.negative, self.positive - hits
        covered, errors = hits + false_alarms, false_alarms + missed
        # The larger side is sent against the errors expected of it, the smaller as it is.
        if covered > total / 2:
            expected_false, expected_missed = errors * self.positive / total, missed
        else:
            expected_false, expected_missed = false_alarms, errors * self.negative / total
        return (
            log2(total + 1)
            + _subset_bits(covered, false_alarms, expected_false)
            + _subset_bits(total - covered, missed, expected_missed)
        )

    def delete(self, rules: Sequence[Tally], order: range) -> tuple[set[int], float]:
        """Try the rules at these positions, and drop those that are mostly wrong or save no bits.

        Gives the positions dropped, and RIPPER's score for what is left: the bits of its errors
        less the bits saved. As in RIPPER, a dropped rule's rows do not pass to the rules after it.
        """
        hits, false_alarms = sum(r.hits for r in rules), sum(r.false_alarms for r in rules)
        bits, saved, dropped = self.error_bits(hits, false_alarms), 0.0, set()
        for position in order:
            rule = rules[position]
            rest = hits - rule.hits, false_alarms - rule.false_alarms
            without = self.error_bits(*rest)
            saving = bits + self.rule_bits(rule.clauses) - without
            if saving >= 0 or rule.is_mostly_wrong:
                dropped.add(position)
                (hits, false_alarms), bits, saved = rest, without, saved + saving
        return dropped, bits - saved


def _subset_bits(size: float, chosen: float, expected: float) -> float:
    """The bits that name `chosen` out of `size` to a receiver who expects `expected`."""
    margin = 1e-9  # Sums of weights carry rounding, and a share of 0 or 1 has no logarithm.
    if size < margin:
        return 0.0
    share = min(max(expected / size, margin), 1 - margin)
    return -chosen * log2(share) - (size - chosen) * log2(1 - share)
