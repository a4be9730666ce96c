"""The models, and the few settings among which each is tuned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

NARROW, WIDE = 30, 150


@dataclass(frozen=True)
class Setting:
    """`width` is how many inputs it sees, and `freedom` how closely it may follow them."""

    width: int
    freedom: float


@dataclass(frozen=True)
class Model:
    """`make` takes the freedom, the training rows for each event, and a seed.

    The rows before one event are one observation, so penalties and leaves grow with their number.
    """

    label: str
    make: Callable[[float, float, int], Any]
    settings: tuple[Setting, ...]
    takes_several_outcomes: bool = False


def _logistic(freedom: float, rows_per_event: float, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(
        C=freedom / rows_per_event, l1_ratio=0.2, solver="saga", tol=0.01, random_state=seed
    )


def _forest(freedom: float, rows_per_event: float, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    leaf = max(round(rows_per_event / freedom), 2)
    return RandomForestClassifier(50, min_samples_leaf=leaf, random_state=seed)


def _boosting(freedom: float, rows_per_event: float, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=80,
        max_depth=int(freedom),
        min_samples_leaf=max(round(rows_per_event), 5),
        l2_regularization=rows_per_event,
        max_features=0.3,
        max_bins=32,
        early_stopping=False,
        random_state=seed,
    )


def _svm(freedom: float, rows_per_event: float, seed: int) -> Any:
    from sklearn.svm import LinearSVC

    return LinearSVC(C=freedom / rows_per_event, dual=False, tol=0.01, random_state=seed)


def _network(freedom: float, rows_per_event: float, seed: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier(
        (32,), alpha=1 / freedom, learning_rate_init=0.003, max_iter=25, random_state=seed
    )


def _settings(tight: float, loose: float) -> tuple[Setting, ...]:
    return Setting(NARROW, loose), Setting(WIDE, tight), Setting(WIDE, loose)


MODELS = {
    "logistic": Model("Elastic-net logistic regression", _logistic, _settings(0.1, 0.6)),
    "forest": Model("Random forest", _forest, _settings(1, 5)),
    "boosting": Model("Gradient boosting", _boosting, _settings(2, 4)),
    "svm": Model("Linear support vector machine", _svm, _settings(0.005, 0.05)),
    "network": Model("Neural network", _network, _settings(0.1, 1), takes_several_outcomes=True),
}
