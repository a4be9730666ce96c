"""The three models. Each prepares a split once, and then scores any subset of the groups on it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from patients.data import Floats, Integers, Mask

Matrix = NDArray[np.float32]
Subset = tuple[int, ...]
# Scores the test rows from these groups alone. Above 0, an event is the likelier class.
Predictor = Callable[[Subset], Floats]
BINS = 5


class Model(StrEnum):
    NAIVE_BAYES = "naive_bayes"
    TREE = "tree"
    PERCEPTRON = "perceptron"

    @property
    def label(self) -> str:
        return {"naive_bayes": "Naive Bayes", "tree": "Decision tree"}.get(self, "Perceptron")


@dataclass(frozen=True, eq=False)
class Split:
    """`positive` and `weight` run over the training rows, and `group` over the columns."""

    train: Matrix
    positive: Mask
    weight: Floats
    test: Matrix
    group: Integers


def balanced(positive: Mask, patient: Integers) -> Floats:
    """Weights that give each class the same total: the patients in the smaller one.

    A patient's rows repeat each other, so smoothing and penalties are set against patients.
    """
    patients = min(len(np.unique(patient[side])) for side in (positive, ~positive))
    return np.asarray(patients / np.where(positive, positive.sum(), (~positive).sum()))


def predictor(model: Model, split: Split, seed: int) -> Predictor:
    if model is Model.NAIVE_BAYES:
        return _naive_bayes(split)
    from sklearn import config_context

    train, test = _filled_and_scaled(split)
    estimator = _tree(seed) if model is Model.TREE else _perceptron(seed)

    def predict(subset: Subset) -> Floats:
        columns = np.isin(split.group, subset)
        if not columns.any():
            return np.zeros(len(test))
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator.fit(train[:, columns], split.positive, sample_weight=split.weight)
            return np.asarray(estimator.predict_proba(test[:, columns])[:, 1] - 0.5, float)

    return predict


def _naive_bayes(split: Split) -> Predictor:
    """Log-likelihood ratios add over groups, so one fit serves every subset."""
    from sklearn.naive_bayes import CategoricalNB

    edges = [_edges(column, split.weight) for column in split.train.T]
    train = np.column_stack([_bins(*pair) for pair in zip(split.train.T, edges, strict=True)])
    fitted = CategoricalNB(min_categories=[len(each) + 2 for each in edges])
    fitted.fit(train, split.positive, sample_weight=split.weight)
    evidence: dict[int, Floats] = {}
    for at, log_shares in enumerate(fitted.feature_log_prob_):
        # An unknown value says nothing: that it is unknown has a column of its own.
        known = log_shares[:, 1:] - np.logaddexp.reduce(log_shares[:, 1:], axis=1, keepdims=True)
        ratios, group = np.append(0, known[1] - known[0]), int(split.group[at])
        evidence[group] = evidence.get(group, 0) + ratios[_bins(split.test[:, at], edges[at])]
    nothing = np.zeros(len(split.test))
    # Rounding keeps equal evidence tied, whatever the order of its terms.
    return lambda subset: sum((evidence.get(g, nothing) for g in subset), nothing).round(9)


def _edges(column: Matrix, weight: Floats) -> Matrix:
    """Quantiles with the classes balanced, so that a rare but telling extreme gets a bin."""
    known = ~np.isnan(column)
    distinct = np.unique(column[known])
    if len(distinct) <= BINS:
        return distinct[:-1]
    shares = np.arange(1, BINS) / BINS
    edges = np.quantile(column[known], shares, weights=weight[known], method="inverted_cdf")
    return np.unique(np.minimum(edges, distinct[-2]))


def _bins(column: Matrix, edges: Matrix) -> Integers:
    return np.where(np.isnan(column), 0, 1 + edges.searchsorted(column))


def _filled_and_scaled(split: Split) -> tuple[Matrix, Matrix]:
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import StandardScaler

    imputer = SimpleImputer(keep_empty_features=True).fit(split.train)
    train, test = imputer.transform(split.train), imputer.transform(split.test)
    scaler = StandardScaler().fit(train)
    # In standard deviations, the marker of a rare drug would outweigh every measurement.
    scaler.scale_[np.isin(np.nan_to_num(split.train), (0, 0.5, 1)).all(axis=0)] = 1
    return scaler.transform(train), scaler.transform(test)


def _tree(seed: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(
        criterion="entropy", max_depth=5, min_weight_fraction_leaf=0.05, random_state=seed
    )


def _perceptron(seed: int) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    # It is stopped early on purpose.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural_network")
    return MLPClassifier(
        (4,), activation="tanh", solver="lbfgs", alpha=3, max_iter=20, random_state=seed
    )
