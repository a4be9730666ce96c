"""The benchmark's cohorts, and who is learned from and tested on in each."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evaluation.labels import label
from evaluation.splits import draw_folds, draw_held_out, events_by_patient
from patients.clock import Duration
from patients.data import CohortData
from patients.files.folder import read_folder
from patients.simulator import write_folder
from patients.table import Table
from rules.learning.problem import Problem

# Step, horizon and miss cost.
SETTINGS = {
    "chemo-simulated": ("1d", "3d", 10),
    "sepsis": ("1h", "12h", 20),
    "diabetes": ("1d", "3d", 4),
    "asthma": ("1d", "3d", 10),
    "covid": ("1d", "3d", 3),
    "lung-cancer": ("1d", "180d", 3),
    "simulator": ("1d", "3d", 10),
}
FOLDS = 3
PAPERS_PATIENTS = 214
# No experiment on the learners may use these seeds of the simulator, or these stays.
TEST_SEED = 1000
SEPSIS_TEST_SHARE, SEPSIS_TEST_SEED = 1 / 3, 0


@dataclass(frozen=True, eq=False)
class Trial:
    """Rules from `train` answer for the patients of `test`."""

    train: Problem
    test: Problem


def trials(folder: Path, cohort: str, seed: int) -> list[Trial]:
    if cohort == "simulator":
        train = problem(simulated(PAPERS_PATIENTS, TEST_SEED + 1 + seed), cohort, seed)
        return [Trial(train, problem(simulated(1000, TEST_SEED), cohort))]
    whole = problem(read(folder, cohort), cohort, seed)
    if cohort == "chemo-simulated":
        return [Trial(whole, problem(read(folder, cohort, "-test"), cohort))]
    if cohort == "sepsis":
        parts = [draw_held_out(events_by_patient(whole.table), SEPSIS_TEST_SHARE, SEPSIS_TEST_SEED)]
    else:
        fold = draw_folds(whole.table, whole.patients, FOLDS, seed)
        parts = [fold == number for number in range(FOLDS)]
    return [Trial(replace(whole, patients=~part), replace(whole, patients=part)) for part in parts]


def problem(data: CohortData, cohort: str, seed: int = 0) -> Problem:
    _, horizon, miss_cost = SETTINGS[cohort]
    table = Table(data)
    everyone = np.ones(len(table.patients), dtype=bool)
    return Problem(table, label(table, Duration.parse(horizon)), everyone, miss_cost, seed)


def shuffled(data: CohortData, seed: int) -> CohortData:
    """Each event moved to a random row, of any patient."""
    rows = data.readings.drop_duplicates(["patient", "step"]).sort_values(["patient", "step"])
    drawn = rows.sample(len(data.events), random_state=seed).reset_index(drop=True)
    events = drawn[["patient", "time", "step"]].assign(timed=False, type="moved")
    return replace(data, events=events.assign(end=events["time"].where(events["timed"])))


@cache
def read(folder: Path, cohort: str, suffix: str = "") -> CohortData:
    if cohort == "simulator":
        return simulated(PAPERS_PATIENTS, TEST_SEED + 1)
    return read_folder(folder / f"{cohort}{suffix}", SETTINGS[cohort][0])


@cache
def simulated(patients: int, seed: int) -> CohortData:
    with TemporaryDirectory() as folder:
        write_folder(Path(folder), patients, seed)
        return read_folder(folder)
