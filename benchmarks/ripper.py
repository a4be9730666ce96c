"""Our RIPPER beside WEKA's, on the same rows, variables, words and folds: time and quality."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import weka
from evaluation.figures import Scorer
from evaluation.labels import label
from evaluation.splits import draw_folds
from patients.clock import Duration
from patients.data import Mask
from patients.files.folder import read_folder
from patients.table import Table
from rules.evaluator import any_fires, holds
from rules.language.printer import clause_text
from rules.language.structure import Category, Comparison, Leaf
from rules.learning import ripper
from rules.learning.candidates import TrainingRows
from rules.learning.problem import Problem

# Step, horizon and miss cost.
SETTINGS = {
    "chemo-simulated": ("1d", "3d", 10),
    "asthma": ("1d", "3d", 10),
    "diabetes": ("1d", "3d", 4),
    "covid": ("1d", "3d", 3),
    "lung-cancer": ("1d", "180d", 3),
    "sepsis": ("1h", "12h", 20),
}
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fit:
    """`fired` runs over the rows of the test table."""

    fired: Mask
    rules: int
    seconds: float
    cpu_seconds: float


def ours(train: Problem, test: Table) -> Fit:
    # A new table remembers nothing, so each fit pays for its own word index and candidates.
    train = replace(train, table=Table(train.table.data))
    started, cpu = time.perf_counter(), time.process_time()
    rules = ripper.fit(train)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    return Fit(any_fires(rules, test), len(rules), seconds, cpu)


def wekas(train: Problem, test: Table) -> Fit:
    clauses = TrainingRows(train).todays_candidates().clauses
    known, unseen = columns(clauses, train.table)[train.rows], columns(clauses, test)
    # Where no training row has two readings, the lowest is the highest.
    repeated = [n for n in known if n.startswith("lowest ") and known[n].equals(known[n[7:]])]
    positive = train.labels.positive[train.rows]
    result = weka.jrip(known.drop(columns=repeated), positive, unseen, train.miss_cost, train.seed)
    return Fit(result.predictions, len(result.rules), result.fit_seconds, result.cpu_seconds)


def columns(clauses: Iterable[Leaf], table: Table) -> pd.DataFrame:
    """What these clauses look at: each row's highest and lowest reading, categories and words."""
    found: dict[str, object] = {}
    for clause in clauses:
        if isinstance(clause, Comparison):
            if (name := clause.feature.name) not in found:
                values = table.values(name)
                by_row = pd.Series(values.value, dtype=float).groupby(values.row)
                found[name], found[f"lowest {name}"] = by_row.max(), by_row.min()
        elif isinstance(clause, Category):
            others = found.get(clause.variable)
            found[clause.variable] = np.where(holds(clause, table), clause.value, np.array(others))
        else:
            found[clause_text(clause)] = holds(clause, table)
    return pd.DataFrame(found, index=range(len(table)))


def load(folder: Path, cohort: str) -> Problem:
    step, horizon, miss_cost = SETTINGS[cohort]
    table = Table(read_folder(folder, step))
    everyone = np.ones(len(table.patients), dtype=bool)
    return Problem(table, label(table, Duration.parse(horizon)), everyone, miss_cost)


def trials(train: Problem, test: Problem) -> Iterator[tuple[Problem, Mask]]:
    """What to learn from, and the test rows that it answers for: patient folds, or all."""
    if test.table is not train.table:
        yield train, test.rows
        return
    fold = draw_folds(train.table, train.patients, FOLDS, train.seed)
    for number in range(FOLDS):
        yield replace(train, patients=fold != number), (fold == number)[train.table.patient]


def measure(
    learner: Callable[[Problem, Table], Fit], train: Problem, test: Problem
) -> dict[str, float | None]:
    fired, fits = np.zeros(len(test.table), dtype=bool), []
    for problem, rows in trials(train, test):
        fits.append(learner(problem, test.table))
        fired |= fits[-1].fired & rows
    figures = Scorer(test.table, test.labels, test.miss_cost).figures(fired)
    return {
        "precision": figures.precision,
        "recall": figures.recall,
        "relative_cost": figures.relative_cost,
        **{
            name: float(np.mean([getattr(fit, name) for fit in fits]))
            for name in ("rules", "seconds", "cpu_seconds")
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=[c for c in SETTINGS if c != "sepsis"])
    parser.add_argument("--folder", type=Path, default=Path("../shared/cohorts"))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for cohort in options.cohorts:
        if cohort not in SETTINGS:
            parser.error(f"Choose from {', '.join(SETTINGS)}.")
        train, apart = load(options.folder / cohort, cohort), options.folder / f"{cohort}-test"
        test = load(apart, cohort) if apart.is_dir() else train
        print(f"\n{cohort}, tested on {apart.name if apart.is_dir() else 'patient folds'}")
        seconds = {}
        for name, learner in (("ripper", ours), ("WEKA", wekas)):
            runs = pd.DataFrame(
                [measure(learner, replace(train, seed=s), test) for s in range(options.seeds)],
                dtype=float,
            )
            summary = runs.agg(["mean", "sem", "min", "max"]).rename_axis(columns=name)
            print(summary.round(4).to_string(), flush=True)
            seconds[name] = runs["seconds"].mean()
        print(f"WEKA's fit takes {seconds['WEKA'] / seconds['ripper']:.0f} times as long.")


if __name__ == "__main__":
    main()
