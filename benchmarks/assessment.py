"""How long the search for the shortest assessment takes, and what it finds.

    python -m benchmarks.assessment planted --seeds 20
    python -m benchmarks.assessment noise lung-cancer simulator sepsis --models naive_bayes tree

`planted` and `noise` are simulated: 600 patients answer nine questionnaires once.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import SETTINGS, read
from evaluation.assessment.choices import Choices
from evaluation.assessment.choosing import assess
from evaluation.assessment.classifiers import Model
from evaluation.assessment.paired import Estimate
from evaluation.figures import Scorer
from evaluation.labels import label
from patients.clock import Clock, Duration
from patients.data import CohortData, VariableInfo
from patients.table import Table

PLANTED = ["q3", "q7"]


def questionnaires(seed: int, shift: float, patients: int = 600, groups: int = 9) -> CohortData:
    """Two standard normal items in each, 5% unanswered. A quarter of the patients die.

    Those who die score `shift` higher on each item of the `PLANTED` questionnaires.
    """
    random, clock = np.random.default_rng(seed), Clock("1d", "UTC")
    codes = pd.Index([f"P{number:05}" for number in range(patients)], name="patient")
    dies = random.random(patients) < 0.25
    start = pd.Timestamp("2020-01-01", tz="UTC")
    when = {"time": start, "timed": False, "step": clock.steps_of([start])[0]}
    variables, readings = {}, []
    for group in (f"q{number + 1}" for number in range(groups)):
        for name in (f"{group}a", f"{group}b"):
            variables[name] = VariableInfo(name, group=group)
            numbers = random.normal(shift * dies * (group in PLANTED))
            answers = pd.DataFrame({"patient": codes, "variable": name, "number": numbers, **when})
            readings.append(answers[random.random(patients) > 0.05])
    never = pd.Series(pd.NaT, codes, "datetime64[us, UTC]")
    events = pd.DataFrame({"patient": codes, "type": "death", "end": never.array, **when})
    people = pd.DataFrame({"followup_end": never})
    return CohortData(clock, variables, people, pd.concat(readings).assign(text=None), events[dies])


def scorer_of(data: CohortData, horizon: str = "180d") -> Scorer:
    table = Table(data)
    return Scorer(table, label(table, Duration.parse(horizon)), miss_cost=1)


def covering(estimates: list[Estimate]) -> float:
    mean = np.mean([each.value for each in estimates])
    return float(np.mean([e.interval.low <= mean <= e.interval.high for e in estimates]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", choices=["planted", "noise", *SETTINGS])
    parser.add_argument("--models", nargs="+", type=Model, default=list(Model))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--stepwise", action="store_true")
    parser.add_argument("--folder", type=Path, default=Path("../shared/cohorts"))
    options = parser.parse_args()
    for cohort in options.cohorts:
        for model in options.models:
            found, seconds = [], 0.0
            for seed in range(options.seeds):
                if cohort in SETTINGS:
                    scorer = scorer_of(read(options.folder, cohort), SETTINGS[cohort][1])
                else:
                    scorer = scorer_of(questionnaires(1000 + seed, shift=cohort == "planted"))
                start = time.process_time()
                found.append(assess(scorer, Choices(model, stepwise=options.stepwise), seed))
                seconds += time.process_time() - start
            print(
                f"{cohort}, {model}: {found[0].rows} rows, {found[0].subsets} subsets,",
                f"{seconds / len(found):.1f} s of CPU,",
                f"AUC {np.mean([each.auroc for each in found]):.3f}",
                f"against {np.mean([each.auroc_all_groups for each in found]):.3f},",
                dict(Counter(each.conclusion.value for each in found)),
                dict(Counter(" + ".join(each.selected) for each in found).most_common(3)),
                flush=True,
            )
            if cohort not in SETTINGS and options.seeds > 1:
                print(
                    "  Intervals that hold the mean over the seeds:",
                    f"AUC {covering([each.auc.shorter for each in found]):.0%},",
                    f"difference {covering([each.auc.difference for each in found]):.0%}",
                )


if __name__ == "__main__":
    main()
