"""The RIPPER of the wittgenstein library, which knows neither weights nor thresholds."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from wittgenstein import RIPPER, base_functions, check

from patients.data import Integers
from rules.language.structure import Rule
from rules.learning.bits import count_both, unpack
from rules.learning.candidates import Candidates, TrainingRows, reported_values
from rules.learning.problem import Problem

# The library's time grows with each of these.
MOST_ROWS = 8000
MOST_COLUMNS = 500
MOST_THRESHOLDS = 16
MOST_RULES = 12
MOST_CLAUSES = 4

_LIBRARY = threading.Lock()


def fit(problem: Problem) -> list[Rule]:
    rows = TrainingRows(problem)
    candidates = rows.todays_candidates(partial(reported_values, most=MOST_THRESHOLDS))
    columns = _most_telling(candidates, rows, problem.miss_cost)
    if not len(columns):
        return []
    sample = _resample(rows, problem)
    holds = unpack(candidates.bits[columns], len(rows))[:, sample].T
    # The library tests only equality, and NaN equals nothing: no rule can rest on a "no".
    frame = pd.DataFrame(np.where(holds, 1, np.nan), columns=columns.astype(str), dtype="float32")
    frame["event"] = sample < rows.positives
    model = RIPPER(
        n_discretize_bins=None,
        max_rules=MOST_RULES,
        max_rule_conds=MOST_CLAUSES,
        random_state=problem.seed,
    )
    with _contained():
        model.fit(frame, class_feat="event", pos_class=True)

    rules = []
    for found in model.ruleset_.rules:
        chosen = [int(condition.feature) for condition in found.conds]
        covered = np.bitwise_and.reduce(candidates.bits[chosen])
        # The library lacks RIPPER's check on the error rate, and has seen only a sample.
        saved = problem.miss_cost * count_both(covered, rows.positive)
        if chosen and saved > count_both(covered, rows.negative):
            rules.append(candidates.rule(chosen))
    return rules


def _most_telling(candidates: Candidates, rows: TrainingRows, miss_cost: float) -> Integers:
    """The candidates with the highest information gain on their own, in their first order."""
    hits = miss_cost * np.array([count_both(bits, rows.positive) for bits in candidates.bits])
    false_alarms = np.array([count_both(bits, rows.negative) for bits in candidates.bits])
    positive, negative = miss_cost * rows.positives, len(rows) - rows.positives
    before = (positive + 1) / (positive + negative + 1)
    gain = hits * np.log2((hits + 1) / (hits + false_alarms + 1) / before)
    order = np.argsort(-gain, kind="stable")
    return np.sort(order[hits[order] > 0][:MOST_COLUMNS])


def _resample(rows: TrainingRows, problem: Problem) -> Integers:
    """Thin the cheaper class. Repeating the other would put a row in both growing and pruning."""
    generator = np.random.default_rng(problem.seed)
    classes = np.arange(rows.positives), np.arange(rows.positives, len(rows))
    share = np.array([problem.miss_cost, 1]) / max(problem.miss_cost, 1)
    sizes = share * [len(members) for members in classes]
    sizes = np.ceil(sizes * min(1, MOST_ROWS / sizes.sum())).astype(int)
    drawn = [generator.permutation(c)[:size] for c, size in zip(classes, sizes, strict=True)]
    return np.sort(np.concatenate(drawn))


@contextmanager
def _contained() -> Iterator[None]:
    """The library reseeds Python's shared generator, and prints warnings past every filter.

    Saving and restoring those would disturb other threads, so it is given its own.
    """
    own = random.Random()
    with (
        _LIBRARY,
        patch.multiple(base_functions, seed=own.seed, shuffle=own.shuffle),
        patch.object(check, "warnings"),
    ):
        yield
