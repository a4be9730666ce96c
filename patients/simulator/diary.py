"""What patients put in their diaries, given their hidden state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from .vocabulary import ANTIBIOTICS, ILLNESSES, NOTES, REGIMENS, REMEDIES, SYMPTOMS


class Readings(NamedTuple):
    variable: str
    rows: np.ndarray  # Positions in the frame of diary days.
    values: np.ndarray


def draw_diary(people: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return `row` (of `days`), `variable` and `value` (text), in the order of the days."""
    symptoms = list(_symptoms(people, days, rng))
    parts = [
        *symptoms,
        *_measurements(people, days, rng),
        *_drugs(people, days, symptoms, rng),
        _notes(people, days, rng),
    ]
    parts.insert(0, _wellbeing(people, days, np.concatenate([part.rows for part in parts]), rng))

    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows, kind="stable")
    names = pd.array([part.variable for part in parts], dtype="str")
    variables = names.repeat([len(part.rows) for part in parts])
    values = pd.concat([_as_text(part.values) for part in parts]).array
    return pd.DataFrame({"row": rows[order], "variable": variables[order], "value": values[order]})


def _as_text(values: np.ndarray) -> pd.Series:
    # Formatting each distinct value once is far quicker than formatting millions.
    codes, distinct = pd.factorize(values)
    return pd.Series(pd.array(distinct.astype(str), dtype="str")[codes])


def _happens(chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.flatnonzero(rng.random(len(chance)) < chance)


def _some_twice(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.repeat(rows, 1 + (rng.random(len(rows)) < 0.04))


def _on_slider(values: np.ndarray, step: np.ndarray) -> np.ndarray:
    return np.asarray((values.clip(0, 100) / step).round() * step, dtype=int)


def _wellbeing(
    people: pd.DataFrame, days: pd.DataFrame, other_rows: np.ndarray, rng: np.random.Generator
) -> Readings:
    # A day on which nothing else was entered is a diary day only through its well-being.
    rows = _some_twice(_happens(np.where(days.index.isin(other_rows), 0.935, 1), rng), rng)
    state = days.iloc[rows]
    traits = people[["usual_wellbeing", "sensitivity", "slider_step"]].to_numpy()
    usual, sensitivity, step = traits[state["person"]].T
    fall = state.eval("15 * side_effects + 4 * nadir + 4 * cumulative + 5 * spell + 26 * illness")
    values = rng.normal(usual - sensitivity * fall.to_numpy(), 4)
    return Readings("wellbeing", rows, _on_slider(values, step))


def _symptoms(
    people: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator
) -> Iterator[Readings]:
    person = days["person"].to_numpy()
    traits = people[["thoroughness", "sensitivity", "slider_step"]].to_numpy()
    thoroughness, sensitivity, step = traits[person].T
    patterns = {
        "cycle": 0.3 + days["side_effects"],
        "cumulative": days["cumulative"],
        "steady": 0.5,
    }
    strain = {name: np.array(x * (1 + 0.25 * days["spell"])) for name, x in patterns.items()}

    for symptom in SYMPTOMS.itertuples():
        prone = (rng.random(len(people)) < symptom.share) * rng.uniform(0.1, 0.6, len(people))
        burden = prone[person] * strain[symptom.pattern]
        for illness in symptom.sign_of.split():
            # Nobody shows every sign of an illness, and rare symptoms are rare signs too.
            shows = rng.random(len(people)) < 0.4 + symptom.share
            burden += 0.55 * shows[person] * days[illness].to_numpy()
        rows = _some_twice(_happens((burden + 0.02 * symptom.share) * thoroughness, rng), rng)
        values = rng.normal(8 + 65 * burden[rows] * sensitivity[rows], 8).clip(min=step[rows])
        yield Readings(symptom.variable, rows, _on_slider(values, step[rows]))


def _measurements(
    people: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator
) -> Iterator[Readings]:
    person = days["person"].to_numpy()
    infection, dehydration, pain, breathlessness = days[list(ILLNESSES)].to_numpy().T

    def personal(mean: float | np.ndarray, sd: float) -> np.ndarray:
        return np.asarray(rng.normal(mean, sd, len(people))[person])

    def has(word: str) -> np.ndarray:
        return np.array(people["diagnosis"].str.contains(word))

    def measured(owners: float | np.ndarray, prompted: float | np.ndarray = 0) -> np.ndarray:
        habit = (rng.random(len(people)) < owners) * rng.beta(1, 2.5, len(people))
        return _happens(habit[person] + prompted, rng)

    rows = _some_twice(measured(0.45, 0.01 + 0.6 * infection), rng)
    fever = infection * personal(1.6, 0.5)
    values = rng.normal((personal(36.6, 0.2) + fever)[rows], 0.22).clip(35, 41)
    yield Readings("temperature", rows, values.round(1))

    rows = measured(0.4, 0.3 * (days["cycle_day"].to_numpy() == 1))
    drift = personal(-1, 2) * days["cumulative"].to_numpy() - 2 * dehydration + breathlessness
    values = rng.normal((people["usual_weight"].to_numpy()[person] + drift)[rows], 0.3)
    yield Readings("weight", rows, values.clip(min=35).round(1))

    rows = _some_twice(measured(0.12 + 0.4 * has("hypertension")), rng)
    usual = personal(120 + 16 * has("hypertension"), 9)
    values = rng.normal((usual - 18 * dehydration + 10 * pain)[rows], 7)
    yield Readings("systolic", rows, values.round().astype(int))
    yield Readings("diastolic", rows, rng.normal(15 + values / 2, 4).round().astype(int))

    rows = measured(0.1 + 0.5 * has("[Ll]ung"))
    values = rng.normal((personal(97 - 3 * has("[Ll]ung"), 1) - 6 * breathlessness)[rows], 0.9)
    yield Readings("spo2", rows, values.clip(max=100).round().astype(int))

    rows = _some_twice(measured(0.01 + 0.9 * has("diabetes")), rng)
    usual = personal(5.4 + 2 * has("diabetes"), 0.5) + days["side_effects"].to_numpy()
    yield Readings("glucose", rows, rng.lognormal(np.log(usual + infection)[rows], 0.12).round(1))

    rows = _happens(0.002 + 0.1 * (days["cycle_day"].to_numpy() == 1) + 0.12 * infection, rng)
    values = rng.lognormal(np.log(4 + 70 * infection[rows]), 0.6).clip(1, 400)
    yield Readings("crp", rows, values.round().astype(int))


def _drugs(
    people: pd.DataFrame, days: pd.DataFrame, symptoms: list[Readings], rng: np.random.Generator
) -> Iterator[Readings]:
    person = days["person"].to_numpy()
    logs = rng.beta(3, 1.2, len(people))[person]

    def taken(drugs: list[str], due: np.ndarray) -> Iterator[Readings]:
        due = due[_happens(logs[due], rng)]
        prescribed = rng.integers(len(drugs), size=len(people))[person[due]]
        for number, drug in enumerate(drugs):
            rows = due[prescribed == number]
            yield Readings(drug, rows, np.ones_like(rows))

    regimen, cycle_day = people["regimen"].to_numpy()[person], days["cycle_day"].to_numpy()
    for number, schedule in enumerate(REGIMENS["drugs"]):
        rows = np.flatnonzero(regimen == number)
        for drug, (first, last) in schedule.items():
            yield from taken([drug], rows[(first <= cycle_day[rows]) & (cycle_day[rows] <= last)])
    for name, rows, values in symptoms:
        if name in REMEDIES:
            yield from taken(REMEDIES[name], rows[_happens(values / 50, rng)])
    yield from taken(ANTIBIOTICS, np.flatnonzero(days["on_antibiotics"]))


def _notes(people: pd.DataFrame, days: pd.DataFrame, rng: np.random.Generator) -> Readings:
    rows = _happens(rng.beta(0.9, 2.1, len(people))[days["person"]], rng)
    state = days.iloc[rows]
    weights = {
        "everyday": 1,
        "treatment": 2 * (state["cycle_day"] == 1),
        "side_effects": 0.1 + state["side_effects"] + state["illness"],
        **{illness: 0.03 + 1.5 * state[illness] for illness in ILLNESSES},
    }
    # The first of several exponential clocks to ring is a draw in proportion to their rates.
    rates = pd.DataFrame(weights)
    topic = (rates / rng.exponential(size=rates.shape)).to_numpy().argmax(axis=1)
    notes = np.empty(len(rows), dtype=object)
    for number, name in enumerate(weights):
        notes[topic == number] = rng.choice(NOTES[name], (topic == number).sum())
    longer = np.flatnonzero((rng.random(len(rows)) < 0.4) & (topic > 0))
    notes[longer] += ". " + rng.choice(NOTES["asides"], len(longer)).astype(object)
    return Readings("note", rows, notes)
