"""The default learner: short rules on history features, tuned on patients left out."""

from dataclasses import dataclass

import numpy as np

from patients.data import Floats, Mask
from rules.language.structure import Rule
from rules.learning.bits import pack, unpack
from rules.learning.pool import Pool, make_pool
from rules.learning.problem import Problem
from rules.learning.resamples import PARTS, draw_resamples
from rules.learning.risk import RiskModel, chance
from rules.learning.search import Pattern, Search, covered, in_digits

# The part of a row's smoothed risk that is its own outcome.
OUTCOME_SHARE = 0.1
# A trait can stand in for the risk on known patients, and fails on new ones. Its clauses are so
# many times dearer still.
TRAIT_PRICE = 30
# The plain style searches so many families, those that tell most on their own.
PLAIN_FAMILIES = 100
# Rules are first chosen as if false alarms were this dear, or a broad rule takes the place of two
# sharp ones. Swapping then widens them.
CAUTION = 2
# In standard errors: how well the risk must foresee the outcomes of patients left out, and by how
# much the plain style must beat the smoothed one on them.
SIGNAL = 1
MARGIN = 1.5


@dataclass(frozen=True)
class Style:
    """`price` is in events, for each unit of a clause's rarity."""

    smoothed: bool
    price: float


SMOOTHED = Style(smoothed=True, price=0.004)
# Outcomes do better than a smoothed risk where signs matter only in combination.
PLAIN = Style(smoothed=False, price=0.2)


class Sample:
    """What some of a pool's patients teach."""

    def __init__(self, pool: Pool, patients: Mask) -> None:
        self.pool, self.unseen = pool, ~patients[pool.patient]
        self.rows = pack(~self.unseen)
        self.model = RiskModel(pool, self.rows)

    def patterns(self, style: Style, miss_cost: float) -> list[Pattern]:
        pool, model = self.pool, self.model
        price = np.full(len(pool.family), style.price * miss_cost * model.rows_per_event)
        if style.smoothed:
            risk = chance(model.log_odds)
            digits = in_digits(risk + OUTCOME_SHARE * (pool.is_positive - risk))
            families = model.raising
            price *= 1 + TRAIT_PRICE * model.trait[pool.family]
        else:
            digits, families = pool.outcomes, model.families[:PLAIN_FAMILIES]
        chosen = np.flatnonzero(np.isin(pool.family, families))
        search = Search(pool, self.rows, digits, chosen, miss_cost, price, groups=style.smoothed)
        return search.improve(search.cover(CAUTION)) if style.smoothed else search.cover()


class Beam:
    """Three folds of patients choose `style`, which is `None` if nothing generalises."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.pool = problem, make_pool(problem)
        self.style: Style | None = None
        if not self.pool.supports(self.pool.rows) or not len(self.pool.family):
            return
        self.samples = [Sample(self.pool, patients) for patients in draw_resamples(problem, 1)]
        if self._standard_errors(self._agreement()) < SIGNAL:
            return
        self.whole = Sample(self.pool, problem.patients)
        lead = self._standard_errors(self._savings(PLAIN) - self._savings(SMOOTHED))
        self.style = PLAIN if lead > MARGIN else SMOOTHED

    def rules(self, miss_cost: float) -> list[Rule]:
        return self._rules(self.whole, miss_cost) if self.style else []

    def resampled(self, miss_cost: float) -> list[list[Rule]]:
        more = [Sample(self.pool, patients) for patients in draw_resamples(self.problem)[PARTS:]]
        return [self._rules(sample, miss_cost) for sample in [*self.samples, *more]]

    def _rules(self, sample: Sample, miss_cost: float) -> list[Rule]:
        assert self.style
        return [one.rule(self.pool) for one in sample.patterns(self.style, miss_cost)]

    def _agreement(self) -> Floats:
        """Each row's part in the covariance of outcome and risk, when its patient is left out."""
        products = np.zeros(len(self.pool.patient))
        for sample in self.samples:
            if (unseen := sample.unseen).any():
                odds = sample.model.log_odds[unseen]
                positive = self.pool.is_positive[unseen]
                products[unseen] += (odds - odds.mean()).round(6) * (positive - positive.mean())
        return products

    def _savings(self, style: Style) -> Floats:
        """What the rules save on each row, when its patient is left out."""
        cost, fired = self.problem.miss_cost, np.zeros(len(self.pool.patient))
        for sample in self.samples:
            rows = covered(sample.patterns(style, cost), self.pool)
            fired += unpack(rows, len(fired)) & sample.unseen
        return np.asarray(fired * np.where(self.pool.is_positive, cost, -1))

    def _standard_errors(self, by_row: Floats) -> float:
        """How far the sum is from 0. Patients are independent, and their rows are not."""
        by_patient = np.bincount(self.pool.patient, by_row)
        return float(by_patient.sum() / max(np.sqrt(np.square(by_patient).sum()), 1e-9))


prepare = Beam
