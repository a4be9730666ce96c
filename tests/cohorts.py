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
