"""Between a cohort's table and the wide frames of a notebook, one line for each row."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluation.labels import Labels, LeftOut, label
from patients.clock import Clock, Duration
from patients.data import CohortData, Integers, Mask, Type, VariableInfo
from patients.features import Feature, Kind, feature_values
from patients.files.folder import read_folder
from patients.table import Table

SINCE_EVENT = Kind.DAYS_SINCE_EVENT.value
RESERVED = ("patient", "time", SINCE_EVENT)


def read_frames(
    folder: str | Path, horizon: str = "3d", step: str = "1d"
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """`X`, `y` and `groups` for the rows that can be judged, indexed by patient and time.

    Of several readings in a step, `X` has the lowest where low is worse, else the highest, and
    all the notes. `X.attrs` carries the step and the variables' descriptions.
    """
    table = Table(read_folder(folder, step))
    columns = {}
    for name, info in table.variables.items():
        values = table.values(name)
        by_row = pd.Series(values.value).groupby(values.row)
        worst = "min" if info.worse == "low" else "max"
        how: Any = {Type.NUMBER: worst, Type.CATEGORY: "last", Type.TEXT: ". ".join}[info.type]
        columns[name] = by_row.agg(how)
    since = feature_values(table, Feature(kind=Kind.DAYS_SINCE_EVENT))
    columns[SINCE_EVENT] = pd.Series(since.value, since.row)
    index = {
        "patient": table.patients.index[table.patient],
        "time": table.clock.starts_of(table.step),
    }
    labels = label(table, Duration.parse(horizon))
    frame = pd.DataFrame(columns, index=range(len(table)))
    frame = frame.set_axis(pd.MultiIndex.from_frame(pd.DataFrame(index)))[labels.kept]
    # As text, because pandas copies `attrs` deeply at every step.
    frame.attrs = {"step": step, "variables": json.dumps([*map(asdict, table.variables.values())])}
    positive = pd.Series(labels.positive[labels.kept], frame.index, name="positive")
    return frame, positive, frame.index.to_frame()["patient"]


def describe(
    frame: pd.DataFrame, known: Mapping[str, VariableInfo] | None
) -> dict[str, VariableInfo]:
    """A variable for each column. Text of three words or more makes an unknown one a note."""
    variables = {}
    known = known or {
        fields["name"]: VariableInfo(**fields | {"type": Type(fields["type"])})
        for fields in json.loads(frame.attrs.get("variables", "[]"))
    }
    for name, column in frame.rename(columns=str).items():
        if name in known:
            variables[name] = known[name]
        elif pd.api.types.is_numeric_dtype(column):
            variables[name] = VariableInfo(name)
        else:
            is_prose = any(len(str(text).split()) >= 3 for text in column.dropna().unique())
            variables[name] = VariableInfo(name, Type.TEXT if is_prose else Type.CATEGORY)
    return {name: info for name, info in variables.items() if name not in RESERVED}


def has_history(frame: pd.DataFrame) -> bool:
    return {"patient", "time"} <= {*frame.columns, *frame.index.names}


def table_of(
    frame: pd.DataFrame, variables: Mapping[str, VariableInfo], step: str, groups: Any = None
) -> tuple[Table, Integers]:
    """The table, and the row of each line. Lines of one patient and step share a row."""
    clock, count = Clock(step), len(frame)
    if has_history(frame):
        groups, time = _field(frame, "patient"), _field(frame, "time")
        if isinstance(time.dtype, pd.DatetimeTZDtype) and not clock.is_intraday:
            time = pd.DatetimeIndex(time).tz_localize(None)  # Days are those of its own zone.
        steps = clock.steps_of(time)
    else:
        groups = _field(frame, "patient") if groups is None else groups
        steps = np.arange(count)
    patient = pd.Series(np.arange(count) if groups is None else np.asarray(groups)).astype(str)
    lines = pd.DataFrame({"patient": patient, "step": steps, "timed": False})
    lines["time"] = clock.starts_of(np.zeros(1, np.int64))[0]
    frame = frame.rename(columns=str).reset_index(drop=True)

    # A line with nothing reported is still a row, by a reading that no rule can use.
    readings = [lines.assign(variable="patient", number=0.0, text=None)]
    patients = pd.DataFrame(index=pd.Index(patient.unique()))
    for name, info in variables.items():
        reported = frame[name].dropna()
        values = reported.astype(float if info.type is Type.NUMBER else str)
        if info.is_attribute:
            patients[name] = values.groupby(patient).first()
        else:
            cells = {"number" if info.type is Type.NUMBER else "text": values}
            readings.append(lines.loc[values.index].assign(variable=name, **cells))
    since = frame.get(SINCE_EVENT, pd.Series(dtype=float)).dropna()
    events = lines.loc[since.index].assign(type="event", end=pd.NaT)
    events["step"] -= (since / clock.length.days).round().astype(np.int64)
    with_marker = {**variables, "patient": VariableInfo("patient")}
    table = Table(CohortData(clock, with_marker, patients, pd.concat(readings), events))
    return table, table.key.searchsorted(table.keys_of(lines))


def labels_of(table: Table, positive: Mask, *, runs: bool) -> Labels:
    """With `runs`, a patient's positive rows in a row lead to one event; else each to its own."""
    follows = np.append(False, positive[:-1] & positive[1:] & (np.diff(table.patient) == 0) & runs)
    start = np.flatnonzero(positive & ~follows)
    end = np.flatnonzero(positive & ~np.append(follows[1:], False)) + 1
    return Labels(
        positive, np.ones_like(positive), table.patient[start], start, end, LeftOut(0, 0, 0, 0)
    )


def _field(frame: pd.DataFrame, name: str) -> Any:
    if name in frame.index.names:
        return frame.index.get_level_values(name)
    return frame.get(name)
