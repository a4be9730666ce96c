"""The default learner: short rules on history features, searched for on a smoothed risk."""

import numpy as np

from patients.data import Mask
from rules.language.structure import Rule
from rules.learning.bits import Bits, pack, unpack
from rules.learning.pool import FEWEST_PATIENTS, Pool, make_pool
from rules.learning.problem import Problem
from rules.learning.resamples import PARTS, draw_resamples
from rules.learning.risk import chance, log_odds, telling_families
from rules.learning.search import Pattern, Search, in_digits

# A price is in events, for each unit of a clause's rarity.
OUTCOME_PRICE = 0.35
PRICE = 0.006
# The part of a row's risk that is its own outcome.
OUTCOME_SHARE = 0.1
# Standard errors by which the risk must foresee the outcomes of patients left out.
SIGNAL = 1.5
SEEDED = True
GROUPS = True
CAUTION = 2


class Sample:
    """What some of a pool's rows teach."""

    def __init__(self, pool: Pool, rows: Bits, miss_cost: float) -> None:
        self.pool, self.rows = pool, rows
        positives = np.bitwise_count(rows & pool.positive).sum()
        self.rows_per_event = max(float(positives) / max(pool.support(rows)[0], 1), 1)
        price = OUTCOME_PRICE * miss_cost * self.rows_per_event
        every = np.arange(len(pool.family))
        self.evident = Search(
            pool, rows, pool.outcomes, every, miss_cost, price, groups=False
        ).cover()
        families = telling_families(pool, rows, self.rows_per_event)
        covers = [pattern.covers(pool) for pattern in self.evident]
        self.odds = log_odds(pool, rows, families, covers, self.rows_per_event)
        used = [clause for pattern in self.evident for clause in pattern.clauses]
        used += [clause for _, clauses in families for clause in clauses]
        self.chosen = np.flatnonzero(np.isin(pool.family, pool.family[used]))

    def patterns(self, miss_cost: float, price: float) -> list[Pattern]:
        positive = unpack(self.pool.positive, len(self.odds))
        risk = (1 - OUTCOME_SHARE) * chance(self.odds) + OUTCOME_SHARE * positive
        price *= miss_cost * self.rows_per_event
        search = Search(
            self.pool, self.rows, in_digits(risk), self.chosen, miss_cost, price, groups=GROUPS
        )
        starts = [search.cover(CAUTION), self.evident][: 1 + SEEDED]
        return search.improve(max(starts, key=lambda start: search.gain(start, self.rows)))


class Beam:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.pool = problem, make_pool(problem)
        self.samples: list[Sample] = []
        self.whole = None
        if self.pool.support(self.pool.rows)[1] >= FEWEST_PATIENTS and len(self.pool.family):
            self.samples = [self._sample(patients) for patients in draw_resamples(problem, 1)]
            if self._signal() >= SIGNAL:
                self.whole = self._sample(problem.patients)

    def rules(self, miss_cost: float) -> list[Rule]:
        return self._rules(self.whole, miss_cost) if self.whole else []

    def resampled(self, miss_cost: float) -> list[list[Rule]]:
        samples = [*self.samples, *map(self._sample, draw_resamples(self.problem)[PARTS:])]
        return [self._rules(sample, miss_cost) for sample in samples]

    def _rules(self, sample: Sample, miss_cost: float) -> list[Rule]:
        return [pattern.rule(self.pool) for pattern in sample.patterns(miss_cost, PRICE)]

    def _sample(self, patients: Mask) -> Sample:
        return Sample(self.pool, pack(patients[self.pool.patient]), self.problem.miss_cost)

    def _signal(self) -> float:
        """How well the risks of patients left out match their outcomes, in standard errors."""
        count = len(self.pool.patient)
        positive, products = unpack(self.pool.positive, count), np.zeros(count)
        for sample in self.samples:
            unseen = ~unpack(sample.rows, count)
            if unseen.any():
                odds, outcome = sample.odds[unseen], positive[unseen]
                products[unseen] += (odds - odds.mean()).round(6) * (outcome - outcome.mean())
        by_patient = np.bincount(self.pool.patient, products)
        return float(by_patient.sum() / max(np.sqrt(np.square(by_patient).sum()), 1e-9))


prepare = Beam
