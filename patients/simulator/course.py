"""What happens to each patient day by day: cycles, illnesses, visits and gaps in the diary."""

import numpy as np
import pandas as pd

from .vocabulary import ILLNESSES

# Per patient and per visit, from the paper's 54 visits in 40 of 214 patients, 23 of them stays.
VISITS = 54 / 214
VISITORS = 40 / 214
STAYS = 23 / 54

UNHERALDED = 0.25  # Share of visits with no sign before them.
UNRECORDED = 0.06  # Share of visits with no diary in the days before them.
SCARES = 0.006  # Illnesses per day that pass without a visit.
LONGEST_STAY = 9  # Days.


def draw_course(
    people: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the hidden state on each day with a diary, and the visits."""
    days = _treatment_days(people, rng)
    visits = _visits(people, days, rng)

    scares = np.flatnonzero(rng.random(len(days)) < SCARES * days["risk"] / days["risk"].mean())
    heralded = visits["row"][rng.random(len(visits)) >= UNHERALDED].to_numpy()
    # The two ranges overlap: how ill someone is does not settle whether they seek help.
    severity = np.r_[rng.uniform(0.25, 0.95, len(scares)), rng.uniform(0.55, 1.3, len(heralded))]
    _add_illnesses(days, np.r_[scares, heralded], severity, rng)

    kept = _diary_kept(people, days, visits, rng)
    return days[kept].reset_index(drop=True), visits


def _treatment_days(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    person = np.repeat(people.index.to_numpy(), people["observed_days"])
    day = pd.Series(person).groupby(person).cumcount().to_numpy()
    cycle, toxicity, frailty = people[["cycle", "toxicity", "frailty"]].to_numpy()[person].T
    since_dose = day % cycle
    # Side effects peak three days after a dose, and white cells are lowest around the tenth.
    side_effects = toxicity * (since_dose / 3) ** 2 * np.exp(2 - 2 * since_dose / 3)
    nadir = toxicity * np.exp(-(((since_dose - 10) / 3) ** 2))
    # Good and bad spells: a moving sum of noise, scaled to a standard deviation of 1.
    spell = np.convolve(rng.normal(size=len(day) + 4), np.full(5, 5**-0.5), "valid")
    return pd.DataFrame(
        {
            "person": person,
            "day": day,
            "cycle_day": since_dose.astype(int) + 1,
            "side_effects": side_effects,
            "nadir": nadir,
            "cumulative": toxicity * day / 100,
            "spell": spell,
            "risk": frailty * (0.5 + 0.5 * side_effects + 1.5 * nadir),
        }
    )


def _visits(people: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    count = round(VISITS * len(people))
    risk = days["risk"].to_numpy()
    exposure = np.bincount(days["person"], risk)
    visitors = rng.choice(
        len(people),
        min(count, max(1, round(VISITORS * len(people)))),
        replace=False,
        p=exposure / exposure.sum(),
    )
    returning = rng.permutation(np.tile(visitors, 2))[: count - len(visitors)]
    bounds = np.r_[0, people["observed_days"].cumsum()]

    rows = []
    open_risk = risk.copy()
    for person in np.r_[visitors, returning]:
        window = np.arange(bounds[person] + 3, bounds[person + 1] - 1)
        row = rng.choice(window, p=open_risk[window] / open_risk[window].sum())
        open_risk[window[abs(window - row) <= LONGEST_STAY + 1]] = 0
        rows.append(row)

    visits = days.loc[sorted(rows), ["person", "day"]].reset_index(names="row")
    admitted = rng.permutation(count) < round(STAYS * count)
    days_left = bounds[visits["person"] + 1] - 1 - visits["row"]
    nights = np.minimum(1 + rng.binomial(LONGEST_STAY - 1, 0.35, count), days_left)
    return visits.assign(nights=nights * admitted)


def _add_illnesses(
    days: pd.DataFrame, peaks: np.ndarray, severity: np.ndarray, rng: np.random.Generator
) -> None:
    person, nadir = days["person"].to_numpy(), days["nadir"].to_numpy()
    kind = rng.choice(list(ILLNESSES), len(peaks), p=list(ILLNESSES.values()))
    kind[rng.random(len(peaks)) < 0.3 * nadir[peaks]] = "infection"
    build_up = rng.uniform(1.5, 7, (len(peaks), 1))
    recovery = rng.uniform(1.5, 5, (len(peaks), 1))

    offset = np.arange(-7, 8)
    rows = peaks[:, None] + offset
    inside = (rows >= 0) & (rows < len(days))
    inside &= person.take(rows, mode="clip") == person[peaks, None]
    progress = abs(offset) / np.where(offset < 0, build_up, recovery)
    level = severity[:, None] * (1 - progress**1.5).clip(min=0)
    for illness in ILLNESSES:
        cells = inside & (kind == illness)[:, None]
        days[illness] = np.bincount(rows[cells], level[cells], len(days)).clip(max=1.3)
    days["illness"] = days[list(ILLNESSES)].max(axis=1)

    treated = (kind == "infection") & (severity > 0.55)
    days["on_antibiotics"] = days.index.isin(rows[inside & treated[:, None] & (offset > 0)])


def _diary_kept(
    people: pd.DataFrame, days: pd.DataFrame, visits: pd.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    adherence, diary_ends = people[["adherence", "diary_ends"]].to_numpy()[days["person"]].T
    day = days["day"].to_numpy()
    week = np.arange(len(days)) // 7
    away = (rng.random(week[-1] + 1) < 0.04)[week]
    chance = adherence ** (1 - 0.6 * days["illness"].to_numpy()) * (day < diary_ends) * ~away
    for row, nights in zip(visits["row"], visits["nights"], strict=True):
        chance[row + 1 : row + 1 + nights] *= 0.1
        if rng.random() < UNRECORDED:
            chance[row - 3 : row + 1] = 0
    # The app is set up at the clinic, so everyone has a first day.
    chance[day == 0] = 1
    return np.asarray(rng.random(len(days)) < chance)
