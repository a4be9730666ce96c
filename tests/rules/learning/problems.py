"""Small learning problems. The horizon is 0, so a row is positive when its day has an event."""

import numpy as np

from evaluation.labels import label
from patients.clock import Duration
from patients.table import Table
from rules.language.printer import rule_text
from rules.learning.problem import Problem
from tests.cohorts import make_data


def make_problem(diary, events=(), patients=None, variables=(), held_out=(), step="1d", **settings):
    table = Table(make_data(diary, events, patients, variables, step))
    training = ~table.patients.index.isin(list(held_out))
    return Problem(table, label(table, Duration(0)), training, **settings)


def diaries(draw, patients=30, days=20, seed=0):
    """Diary and event lines. `draw(random)` gives a day's readings and whether it has an event."""
    random, diary, events = np.random.default_rng(seed), [], []
    for patient in (f"P{number:02}" for number in range(patients)):
        for day in range(days):
            readings, event = draw(random)
            diary += [(patient, day, name, value) for name, value in readings.items()]
            events += [(patient, day)] * bool(event)
    return diary, events


def noisy(random):
    """Pain and a word raise the risk, and much else is reported."""
    readings = {name: int(random.integers(101)) for name in ("pain", "nausea", "fatigue")}
    readings["note"] = " ".join(random.choice(["dizzy", "walk", "garden", "tired", "slept"], 2))
    risk = 0.02 + 0.3 * (readings["pain"] > 85) + 0.3 * (readings["note"] == "dizzy tired")
    return readings, random.random() < risk


NOTE = [{"variable": "note", "type": "text"}]


def texts(rules):
    return [rule_text(rule) for rule in rules]


def three_signs(random):
    """On 3% of days chills always foretell an event, on 5% a word often, on 12% a rash at times."""
    chills, word, rash = random.random(3) < [0.03, 0.05, 0.12]
    readings = {"chills": int(chills), "rash": int(rash), "note": "so dizzy" if word else "so so"}
    return readings, random.random() < max(chills, 0.7 * word, 0.25 * rash)
