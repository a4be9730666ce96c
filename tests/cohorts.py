"""Small cohorts for tests, written as files and read by the product's own reader."""

import csv
import io
from datetime import date, timedelta
from pathlib import Path

import pytest

from patients.clock import Clock
from patients.files.folder import Options, Stored, Submission

SHARED = Path(__file__).parents[2] / "shared" / "cohorts"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is missing")


def day(number):
    """Day 0 is 1 March 2024."""
    return (date(2024, 3, 1) + timedelta(days=int(number))).isoformat()


def make_files(diary=(), events=(), patients=None, variables=()):
    """Diary lines are (patient, time, variable, value), events (patient, time[, type[, end]]).

    A time is a day number or text. `patients` maps ids to attributes, and `variables` is a list
    of dicts with the columns of variables.csv.
    """

    def when(time):
        return time if isinstance(time, str) else day(time)

    ids = dict.fromkeys([line[0] for line in (*diary, *events)], {}) | (patients or {})  # noqa: RUF024
    return [
        _file("patients", ["patient"], [{"patient": code, **more} for code, more in ids.items()]),
        _file(
            "diary",
            ["patient", "time", "variable", "value"],
            [{"patient": p, "time": when(t), "variable": n, "value": v} for p, t, n, v in diary],
        ),
        _file(
            "events",
            ["patient", "time", "type"],
            [
                {"patient": p, "time": when(t), "type": rest[0] if rest else "visit"}
                | ({"end": when(rest[1])} if rest[1:] else {})
                for p, t, *rest in events
            ],
        ),
        _file("variables", ["variable"], variables),
    ]


def make_data(diary=(), events=(), patients=None, variables=(), step="1d", time_zone="UTC"):
    files = make_files(diary, events, patients, variables)
    return Submission(files, Clock(step, time_zone), Options(), Stored()).data


def _file(name, headings, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*headings, *(k for r in rows for k in r)])))
    writer.writeheader()
    writer.writerows(rows)
    return f"{name}.csv", text.getvalue().encode()


def ward_files():
    """40 patients with 30 days each. P00 to P19 have a visit on day 20, and so 80 positive rows.

    P00 to P15 have a fever on days 18 to 20. P16 to P23 have pain of 70 on day 19, which for the
    last four is a false alarm. Every fourth patient writes "no fever" on day 5.
    """
    diary, events, patients = [], [], {}
    for number in range(40):
        code = f"P{number:02}"
        tumour = "colon" if number % 4 == 3 else "breast"
        patients[code] = {"age": 40 + number, "sex": "fm"[number % 2], "tumour": tumour}
        events += [(code, 20, "unplanned visit")] * (number < 20)
        diary += [(code, 5, "note", "Tired but no fever today")] * (number % 4 == 0)
        for at in range(30):
            diary += [
                (code, at, "temperature", 38.5 if number < 16 and 18 <= at <= 20 else 36.8),
                (code, at, "pain", 70 if 16 <= number < 24 and at == 19 else 10),
                (code, at, "wellbeing", 80),
            ]
    scale = {"type": "number", "min": 0, "max": 100}
    variables = [
        {"variable": "temperature", "unit": "°C", "group": "vital", "worse": "high"},
        {"variable": "pain", "group": "symptom", "worse": "high", **scale},
        {"variable": "wellbeing", "label": "Well-being", "worse": "low", **scale},
        {"variable": "diarrhea", "group": "symptom", "worse": "high", **scale},
    ]
    return make_files(diary, events, patients, variables)


def write_files(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files:
        (folder / name).write_bytes(data)
    return folder
