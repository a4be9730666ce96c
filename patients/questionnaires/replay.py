"""The severe symptoms in past diaries that each way of choosing would have asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import numpy as np

from core.threads import Progress, side_by_side
from patients.data import Floats, Integers, Mask
from patients.offered import FEWEST_PATIENTS
from patients.questionnaires.answers import Answers
from patients.questionnaires.profiles import Fit
from patients.questionnaires.scoring import Memory, Scores, best
from patients.questionnaires.set_up import SetUp

FOLDS = 5
FEWEST_REPLAYED = 2 * FEWEST_PATIENTS
# More would cost minutes and hardly narrow the intervals. All the others are still fitted on.
MOST_REPLAYED = 2000


class Way(StrEnum):
    PERSONAL = "personal"
    FIXED = "fixed"
    RANDOM = "random"
    UNCLUSTERED = "unclustered"
    SKIPPING = "skipping"
    RULES_ONLY = "rules_only"


@dataclass(frozen=True, eq=False)
class Counts:
    """For each replayed patient: rows, severe symptoms, and those of them that were asked about."""

    patients: Integers
    rows: Integers
    severe: Floats
    asked: dict[Way, Floats]


def draw_folds(answers: Answers) -> Integers:
    """Even among the patients who have a diary."""
    fold = np.full(len(answers.attributes), -1)
    diarists = np.flatnonzero(answers.rows_by_patient)
    fold[diarists] = np.random.default_rng(1).permutation(len(diarists)) % FOLDS
    return fold


def replay(
    answers: Answers, set_up: SetUp, needed: Mask, places: int, fold: Integers, progress: Progress
) -> Counts:
    """Each list has the `needed` questions and `places` more, fitted on the other folds."""
    rows, size = answers.rows_by_patient, len(answers.questions)
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(rows))
    patients = np.sort(drawn[:MOST_REPLAYED])
    severe = np.zeros((len(rows), size))
    np.add.at(severe, (answers.patient[answers.row], answers.question), answers.severe)

    clustered, unclustered = np.zeros((2, 2, len(patients), size))
    fixed = np.zeros(len(patients))
    numbers = np.unique(fold[patients])
    fits = side_by_side(
        [partial(Fit.of, answers, fold != number, set_up.clusters) for number in numbers],
        lambda share: progress(share / 2, "Fitting without each fifth of the patients."),
    )
    for number, fit in zip(numbers, fits, strict=True):
        own = fold[patients] == number
        attributes = answers.attributes.iloc[patients[own]]
        clustered[:, own] = fit.expected(answers.questions, attributes)
        unclustered[:, own] = Fit(overall=fit.overall).expected(answers.questions, attributes)
        often = severe[fold != number].sum(axis=0, keepdims=True)
        [listed] = best(often, np.zeros_like(often, bool), needed, places)
        fixed[own] = severe[patients[own]][:, listed].sum(axis=1)

    walk = _Walk(answers, set_up, needed, places, patients)
    walks = {
        Way.PERSONAL: partial(walk.asked, clustered),
        Way.SKIPPING: partial(walk.asked, clustered, skipping=True),
    }
    if any(len(fit.profiles) > 1 for fit in fits):
        walks[Way.UNCLUSTERED] = partial(walk.asked, unclustered)
    walked = side_by_side(
        list(walks.values()), lambda share: progress((1 + share) / 2, "Replaying the diaries.")
    )
    by_rules, others = (severe[patients][:, each].sum(axis=1) for each in (needed, ~needed))
    chosen = dict(zip(walks, walked, strict=True)) | {
        Way.FIXED: fixed,
        # The mean over all random lists, which no lucky draw can move.
        Way.RANDOM: others * min(places / max(int((~needed).sum()), 1), 1),
    }
    if needed.any():
        chosen[Way.RULES_ONLY] = np.zeros(len(patients))
    asked = {way: by_rules + chosen[way] for way in Way if way in chosen}
    return Counts(patients, rows[patients], by_rules + others, asked)


@dataclass(frozen=True, eq=False)
class _Walk:
    """Through all patients' first rows, then their second rows, and so on."""

    answers: Answers
    set_up: SetUp
    needed: Mask
    places: int
    patients: Integers

    def asked(self, expected: Floats, *, skipping: bool = False) -> Floats:
        """Severe symptoms among the chosen questions. Only what was asked is remembered.

        Where the diary holds no answer to a question that is asked, the patient says "none",
        or, if `skipping`, says nothing.
        """
        answers, set_up = self.answers, self.set_up
        first = answers.patient.searchsorted(self.patients)
        found = np.zeros(len(self.patients))
        memory = Memory.empty(len(self.patients), len(answers.questions))
        active = np.arange(len(self.patients))
        for turn, (now, level, severe) in enumerate(self._turns()):
            going_on, active = active.searchsorted(now), now
            row = first[active] + turn
            before = row - min(turn, 1)
            memory = memory.later(going_on, answers.day[row] - answers.day[before], set_up)
            cycle = answers.cycle[before] if turn else np.full(len(row), np.nan)
            weight = set_up.weight(answers.day[row] - answers.day[first[active]], cycle)
            score = Scores.of(memory, expected[:, active], weight, set_up).total
            asked = np.zeros_like(severe)
            np.put_along_axis(asked, best(score, memory.severe, self.needed, self.places), True, 1)
            found[active] += (asked & severe).sum(axis=1)
            answered = asked & ~np.isnan(level) if skipping else asked
            memory = memory.told(answered, np.nan_to_num(level), severe)
        return found

    def _turns(self) -> Iterator[tuple[Integers, Floats, Mask]]:
        """Those who have a row at this turn, and all that it holds."""
        answers = self.answers
        rows = answers.rows_by_patient[self.patients]
        patient = answers.patient[answers.row]
        cells = np.flatnonzero(np.isin(patient, self.patients))
        turn = answers.row[cells] - answers.patient.searchsorted(patient[cells])
        order = np.argsort(turn)
        for number, own in enumerate(
            np.split(cells[order], turn[order].searchsorted(np.arange(1, rows.max())))
        ):
            active = np.flatnonzero(rows > number)
            level = np.full((len(active), len(answers.questions)), np.nan)
            severe = np.zeros(level.shape, bool)
            at = self.patients[active].searchsorted(patient[own]), answers.question[own]
            level[at], severe[at] = answers.level[own], answers.severe[own]
            yield active, level, severe
