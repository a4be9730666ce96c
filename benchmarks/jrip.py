"""WEKA's JRip on a trial's rows, with the day's readings or with the default learner's features."""

import hashlib
import pickle
from typing import cast

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from benchmarks import weka
from benchmarks.cohorts import Trial
from patients.features import Feature, Kind, feature_values
from patients.offered import offered_features
from patients.table import Table
from rules.evaluator import holds
from rules.language.printer import clause_text
from rules.language.structure import Category, Comparison, Leaf
from rules.learning.candidates import TrainingRows


def jrip(trial: Trial, *, history: bool = False, afresh: bool = False) -> weka.Result:
    """Results are kept in the user's cache, under a digest of all that WEKA is given."""
    train = trial.train
    clauses = TrainingRows(train).todays_candidates(lambda values: values[:1]).clauses
    terms: list[Leaf] = [clause for clause in clauses if not isinstance(clause, Comparison)]
    numbers = [f for f, _ in offered_features(train.table) if history or f.kind is Kind.VALUE]
    known = _columns(numbers, terms, train.table)[train.rows].dropna(axis=1, how="all")
    # Where no training row has two readings, the lowest is the highest.
    repeated = [n for n in known if n.startswith("lowest ") and known[n].equals(known[n[7:]])]
    known, positive = known.drop(columns=repeated), train.labels.positive[train.rows]

    digest = hashlib.sha256(repr((weka.PACKAGE, list(known), train.miss_cost, train.seed)).encode())
    for frame in (known.copy().assign(positive=positive), trial.test.table.data.readings):
        digest.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    path = user_cache_path("ews-benchmarks", ensure_exists=True) / f"{digest.hexdigest()}.pickle"
    if afresh or not path.exists():
        unseen = _columns(numbers, terms, trial.test.table)
        result = weka.jrip(known, positive, unseen, train.miss_cost, train.seed)
        path.write_bytes(pickle.dumps(result))
    return cast(weka.Result, pickle.loads(path.read_bytes()))


def _columns(numbers: list[Feature], terms: list[Leaf], table: Table) -> pd.DataFrame:
    """Each row's highest and lowest value of each feature, its categories and its words."""
    found: dict[str, object] = {}
    for feature in numbers:
        values = feature_values(table, feature)
        highest, lowest = np.full((2, len(table)), np.nan)
        np.fmax.at(highest, values.row, values.value.astype(float))
        np.fmin.at(lowest, values.row, values.value.astype(float))
        name = f"{feature.kind} {feature.name} {feature.window}"
        found[name], found[f"lowest {name}"] = highest, lowest
    for term in terms:
        if isinstance(term, Category):
            others = np.array(found.get(term.variable))
            found[term.variable] = np.where(holds(term, table), term.value, others)
        else:
            found[clause_text(term)] = holds(term, table)
    return pd.DataFrame(found, index=range(len(table)), copy=False)
