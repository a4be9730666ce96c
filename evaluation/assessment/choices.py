"""What a user asks of the search."""

from dataclasses import dataclass, field

import numpy as np

from core.errors import Refusal
from evaluation.assessment.classifiers import Model
from evaluation.assessment.groups import Plan, groups_in, plan
from evaluation.figures import Scorer

FOLDS = 10
DEFAULT_MARGIN, LEAST_MARGIN, MOST_MARGIN = 0.02, 0.001, 0.1


@dataclass(frozen=True)
class Choices:
    """`margin` is the loss of AUC that matters. Subsets within half of it count as tied."""

    model: str = Model.NAIVE_BAYES
    groups: list[str] = field(default_factory=list)
    always: list[str] = field(default_factory=list)
    margin: float = DEFAULT_MARGIN
    stepwise: bool = False

    def plan(self, scorer: Scorer) -> Plan:
        """Refuses whatever cannot be answered on the scorer's patients."""
        if self.model not in list(Model):
            raise Refusal(f"There is no model “{self.model}”. Use one of {', '.join(Model)}.")
        if not LEAST_MARGIN <= self.margin <= MOST_MARGIN:
            raise Refusal(f"The margin must be from {LEAST_MARGIN} to {MOST_MARGIN} of AUC.")
        positive = scorer.labels.positive
        for rows, kind in ((positive, "that an event follows"), (~positive, "that none follows")):
            if (count := len(np.unique(scorer.table.patient[rows & scorer.rows]))) < FOLDS:
                raise Refusal(
                    f"{FOLDS} folds need {FOLDS} development patients with an entry {kind} "
                    f"within the horizon, and the study has {count}."
                )
        return plan(groups_in(scorer.table, scorer.rows), self.groups, self.always)
