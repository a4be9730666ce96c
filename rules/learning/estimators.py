"""The learners as scikit-learn classifiers on pandas frames."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from patients.data import VariableInfo
from rules.evaluator import any_fires
from rules.language.printer import rule_text
from rules.learning.frames import describe, has_history, labels_of, table_of
from rules.learning.problem import Problem
from rules.learning.run import checked


class _Rules(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` has a column for each variable. The higher of the two classes in `y` is the event.

    `patient` and `time`, as columns or index levels, give the rows a history. `step` and
    `variables` default to those in `X.attrs`, and else to days and to what the columns show.
    After `fit`, `rules_` are lines of the rule language.
    """

    learner: ClassVar[str]

    def __init__(
        self,
        *,
        miss_cost: float = 10,
        step: str | None = None,
        variables: Mapping[str, VariableInfo] | None = None,
        random_state: int = 0,
    ) -> None:
        self.miss_cost, self.step, self.variables = miss_cost, step, variables
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """`groups` are the patients of a frame that does not name them."""
        frame = pd.DataFrame(X) if not isinstance(X, pd.DataFrame) else X
        check_consistent_length(frame, y, groups)
        self.classes_, outcome = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"y must have two classes, and has {len(self.classes_)}.")
        self.step_ = self.step or frame.attrs.get("step", "1d")
        self.variables_ = describe(frame, self.variables)
        self.history_ = has_history(frame)
        table, row = table_of(frame, self.variables_, self.step_, groups)
        problem = Problem(
            table,
            labels_of(table, table.where(row[outcome == 1]), runs=self.history_),
            np.ones(len(table.patients), dtype=bool),
            self.miss_cost,
            self.random_state,
            banned_variables=frozenset({"patient"}),
            history=self.history_,
        )
        self.structure_ = checked(problem, self.learner).load()(problem)
        self.rules_ = [rule_text(rule) for rule in self.structure_]
        return self

    def predict(self, X: pd.DataFrame) -> NDArray[Any]:
        check_is_fitted(self)
        frame = pd.DataFrame(X) if not isinstance(X, pd.DataFrame) else X
        if missing := self.variables_.keys() - set(map(str, frame.columns)):
            raise ValueError(f"X lacks columns that it had in fit: {', '.join(sorted(missing))}.")
        if self.history_ and not has_history(frame):
            raise ValueError("X needs patient and time, as it had in fit.")
        table, row = table_of(frame, self.variables_, self.step_)
        return np.asarray(self.classes_[any_fires(self.structure_, table)[row].astype(int)])

    def score(self, X: pd.DataFrame, y: Any) -> float:
        """The share of the cost of never alerting that is saved. Accuracy would favour silence."""
        fired, positive = self.predict(X) == self.classes_[1], np.asarray(y) == self.classes_[1]
        saved = self.miss_cost * (fired & positive).sum() - (fired & ~positive).sum()
        return float(saved / (self.miss_cost * max(positive.sum(), 1)))


class BeamRules(_Rules):
    learner = "beam"


class RipperRules(_Rules):
    learner = "ripper"


class WittgensteinRules(_Rules):
    learner = "wittgenstein"
