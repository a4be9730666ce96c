"""A whole cohort in the folder format. Importing it again gives the same cohort."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from django.db import transaction
from numpy.typing import NDArray

from core.errors import Refusal
from core.models import audit
from core.rights import Actor, Right, require
from core.spreadsheets import as_text, csv_writer
from patients.data import CohortData
from patients.files.packing import File
from patients.files.settings import SETTINGS_FILE, Settings
from patients.files.values import guarded
from patients.files.variables import FIELDS
from patients.models import Cohort
from patients.snapshots import snapshots

LINES_AT_ONCE = 10_000


def export_cohort(*, by: Actor, cohort: Cohort) -> list[File]:
    require(by, Right.IMPORT, cohort.pk)
    for snapshot in snapshots(cohort):
        data = snapshot.data
        with transaction.atomic():
            if snapshot.lock():
                audit(by, "exported", cohort, cohort.pk, patients=len(data.patients))
                break
    return folder_of(cohort, data)


def folder_of(cohort: Cohort, data: CohortData) -> list[File]:
    aliases = {name: more for name, more in cohort.variables.values_list("name", "aliases") if more}
    settings = Settings(cohort.step, cohort.time_zone, cohort.simulated, aliases)
    tables = [(f"{name}.csv", as_csv(frame)) for name, frame in _tables(data).items()]
    return [*tables, (SETTINGS_FILE, json.dumps(asdict(settings), indent=2).encode())]


def write_new(path: Path, export: Callable[[], list[File]]) -> None:
    """As a folder or a zip file. Nothing is exported unless the path is free."""
    if path.is_file() or (path.exists() and any(path.iterdir())):
        raise Refusal(f"{path} holds something already. Choose a new name.")
    files = export()
    if path.suffix.lower() == ".zip":
        path.write_bytes(zipped(files))
    else:
        path.mkdir(parents=True, exist_ok=True)
        for name, data in files:
            (path / name).write_bytes(data)


def zipped(files: list[File]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return packed.getvalue()


def as_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    columns = [_cells(frame.iloc[:, at]) for at in range(frame.shape[1])]
    with io.TextIOWrapper(written := io.BytesIO(), "utf-8-sig", newline="") as text:
        writer = csv_writer(text, list(frame.columns))
        for start in range(0, len(frame), LINES_AT_ONCE):
            part = (cells[codes[start : start + LINES_AT_ONCE]] for codes, cells in columns)
            writer.writerows(zip(*(each.tolist() for each in part), strict=True))
        text.flush()
        return written.getvalue()


def _cells(column: pd.Series) -> tuple[NDArray[np.int32], NDArray[np.object_]]:
    """Each distinct value as it is written, once, and which of them each line has."""
    codes, distinct = pd.factorize(column)
    cells = [
        str(int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 1e15 else as_text(c))
        for c in distinct.tolist()
    ]
    return codes.astype(np.int32), np.array([*cells, ""], object)


def _tables(data: CohortData) -> dict[str, pd.DataFrame]:
    zone = data.clock.time_zone
    patients = data.patients.sort_index()
    patients = patients.assign(followup_end=_ends(patients["followup_end"], zone))
    for name in patients.columns[1:]:
        patients[name] = (
            patients[name].map(guarded, na_action="ignore")
            if patients[name].dtype == "str"
            else patients[name]
        )
    readings = data.readings.astype({"patient": "str", "variable": "str"})
    readings = readings.sort_values(["patient", "time", "variable", "number", "text"])
    texts = readings["text"].map(guarded, na_action="ignore").astype(object)
    readings = readings.assign(
        time=_times(readings["time"], readings["timed"], zone),
        value=texts.where(texts.notna(), readings["number"]),
    )
    events = data.events.sort_values(["patient", "time", "type"])
    events = events.assign(
        time=_times(events["time"], events["timed"], zone), end=_ends(events["end"], zone)
    )
    variables = [asdict(info) | {"variable": name} for name, info in data.variables.items()]
    tables = {
        "patients": patients.reset_index(names="patient"),
        "diary": readings[["patient", "time", "variable", "value"]],
        "events": events[["patient", "time", "type", "end"]],
        "variables": pd.DataFrame(variables, columns=list(FIELDS)),
    }
    if data.context.empty:
        return tables | {"variables": tables["variables"].drop(columns="period")}
    context = data.context.sort_values("time")
    context = context.assign(known_on=_times(context["time"], context["timed"], zone))
    return tables | {
        "context": context.pivot(
            index="known_on", columns="variable", values="number"
        ).reset_index()
    }


def _times(times: pd.Series, timed: pd.Series, zone: str) -> pd.Series:
    """A date, or a local time with its offset."""
    codes, distinct = pd.factorize(times)
    written = pd.array([time.isoformat() for time in distinct.tz_convert(zone)], dtype="str")
    cells = pd.Series(written.take(codes, allow_fill=True), times.index)
    return cells.where(timed, cells.str[:10])


def _ends(ends: pd.Series, zone: str) -> pd.Series:
    """A date stands for its last second."""
    return _times(ends, ends.dt.tz_convert(zone).dt.strftime("%H%M%S%f") != "235959000000", zone)
