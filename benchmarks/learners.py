"""The learners beside WEKA, on the same patients and folds: quality, then speed."""

import argparse
import resource
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import cohorts
from benchmarks.cohorts import PAPERS_PATIENTS, SETTINGS, TEST_SEED, Trial
from benchmarks.jrip import jrip
from patients.data import CohortData, Mask
from rules.evaluator import any_fires
from rules.language.structure import leaves
from rules.learning.problem import Problem
from rules.learning.run import LEARNERS, learn

METHODS = ("WEKA", "WEKA with history", "ripper", "beam")
# One such fit takes minutes.
MOST_SEEDS = {("sepsis", "WEKA"): 2, ("sepsis", "WEKA with history"): 1}


def quality(folder: Path, names: list[str], methods: list[str], seeds: int) -> None:
    _heading(
        "Cohort", "Method", "Seeds", "Cost", "Range", "Precision", "Recall", "Rules", "Clauses"
    )
    for cohort in names:
        by_seed = [cohorts.trials(folder, cohort, seed) for seed in range(seeds)]
        for method in methods:
            most = MOST_SEEDS.get((cohort, method), seeds)
            _summarise(cohort, method, [_tested(method, trials) for trials in by_seed[:most]])
        if "beam" in methods:
            data = cohorts.read(folder, cohort)
            moved = (cohorts.problem(cohorts.shuffled(data, s), cohort, s) for s in range(seeds))
            _summarise(cohort, "beam, events moved", [*map(_cross_validated, moved)])


def speed(folder: Path, names: list[str]) -> None:
    _heading("Cohort", "Rows", "What", "Seconds", "CPU seconds", "Of WEKA's fit", "Peak memory")
    runs = []
    if "chemo-simulated" in names:
        data = cohorts.read(folder, "chemo-simulated")
        problem = cohorts.problem(data, "chemo-simulated")
        weka, rows = jrip(Trial(problem, problem), afresh=True), f"{len(problem.table):,}"
        _line("chemo-simulated", rows, "WEKA, one fit", weka.fit_seconds, weka.cpu_seconds, "", "")
        runs += [("chemo-simulated", data, learner, weka.fit_seconds) for learner in ("ripper", "")]
    if "simulator" in names:
        sizes = (PAPERS_PATIENTS, 10 * PAPERS_PATIENTS)
        runs += [("simulator", cohorts.simulated(size, TEST_SEED), "", 0) for size in sizes]
    if "sepsis" in names:
        runs.append(("sepsis", cohorts.read(folder, "sepsis"), "", 0))
    for cohort, data, learner, wekas in runs:
        # A new process remembers no features, and has its own peak of memory.
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            count, seconds, cpu, memory = process.submit(_timed, data, cohort, learner).result()
        what = f"{learner}, one fit" if learner else "beam, all of `learn`"
        share = f"1/{wekas / seconds:.3g}" if wekas else ""
        _line(cohort, f"{count:,}", what, seconds, cpu, share, f"{memory:.1f} GB")


def _timed(data: CohortData, cohort: str, learner: str) -> tuple[int, float, float, float]:
    """One fit of the named learner, or else all of `learn`, with the loading of numba."""
    problem, fit = cohorts.problem(data, cohort), LEARNERS[learner].load() if learner else learn
    started, cpu = time.perf_counter(), time.process_time()
    fit(problem)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return len(problem.table), seconds, cpu, kilobytes / 1e6


def _tested(method: str, trials: list[Trial]) -> dict[str, float]:
    counts, sizes = [], []
    for trial in trials:
        if method in LEARNERS:
            rules = LEARNERS[method].load()(trial.train)
            fired = any_fires(rules, trial.test.table)
            sizes.append([len([*leaves(rule.clauses)]) for rule in rules])
        else:
            result = jrip(trial, history=method != "WEKA")
            fired = result.predictions
            sizes.append([rule.count(") and (") + 1 for rule in result.rules])
        counts.append((trial.test, fired))
    return _figures(counts, sizes)


def _cross_validated(problem: Problem) -> dict[str, float]:
    learned = learn(problem)
    assert learned.out_of_fold is not None
    sizes = [len([*leaves(rule.clauses)]) for rule in learned.rules]
    return _figures([(problem, learned.out_of_fold)], [sizes])


def _figures(answers: list[tuple[Problem, Mask]], sizes: list[list[int]]) -> dict[str, float]:
    fired = np.concatenate([fired[test.rows] for test, fired in answers])
    positive = np.concatenate([test.labels.positive[test.rows] for test, _ in answers])
    never = sum(test.cost(np.zeros_like(fired)) for test, fired in answers)
    return {
        "cost": sum(test.cost(fired) for test, fired in answers) / never,
        "precision": positive[fired].mean() if fired.any() else np.nan,
        "recall": fired[positive].mean(),
        "rules": float(np.mean([*map(len, sizes)])),
        "clauses": float(np.mean([*map(sum, sizes)])),
    }


def _summarise(cohort: str, method: str, runs: Iterable[dict[str, float]]) -> None:
    frame = pd.DataFrame(runs)
    mean, cost = frame.mean(), frame["cost"]
    shares = [f"{mean[name]:.1%}".replace("nan%", "none") for name in ("precision", "recall")]
    spread, sizes = f"{cost.min():.2f}–{cost.max():.2f}", mean[["rules", "clauses"]]
    _line(
        cohort,
        method,
        len(frame),
        f"{cost.mean():.3f}",
        spread,
        *shares,
        *sizes.map("{:.1f}".format),
    )


def _heading(*cells: str) -> None:
    print()
    _line(*cells)
    print("|---" * len(cells) + "|")


def _line(*cells: object) -> None:
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--only", choices=["quality", "speed"])
    parser.add_argument("--folder", type=Path, default=Path("../shared/cohorts"))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    names = [n for n in options.cohorts if n == "simulator" or (options.folder / n).is_dir()]
    if missing := [name for name in options.cohorts if name not in names]:
        print(f"Left out, because {options.folder} lacks them: {', '.join(missing)}.")
    if options.only != "speed":
        quality(options.folder, names, options.methods, options.seeds)
    if options.only != "quality":
        speed(options.folder, names)


if __name__ == "__main__":
    main()
