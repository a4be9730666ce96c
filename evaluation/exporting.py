"""A study's labelled rows, for other tools."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from django.db import transaction

from core.errors import Refusal
from core.models import audit
from core.rights import Actor, Right, require
from evaluation.frozen import OpenStudy, open_study
from evaluation.models import Side, Study
from patients.data import Mask, Type
from patients.exporting import as_csv
from patients.files.weka import write_arff

WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "csv": as_csv,
    "parquet": lambda frame: bytes(frame.to_parquet(index=False)),
    "arff": lambda frame: write_arff("study", frame).encode(),
}


def export_study(*, by: Actor, study: Study, format: str, held_out: bool = False) -> bytes:
    """Development patients. With `held_out` the others too, who from then on count as seen."""
    require(by, Right.IMPORT, study.cohort_id)
    if format not in WRITERS:
        raise Refusal(f"A study cannot be written as “{format}”. Choose from {', '.join(WRITERS)}.")
    opened = open_study(study)
    hidden = opened.held_out.patients
    written = WRITERS[format](labelled_table(opened, ~hidden | held_out))
    with transaction.atomic():
        if held_out:
            sides = Side.objects.filter(patient__cohort=study.cohort_id)
            sides.filter(patient__code__in=list(opened.table.patients.index[hidden])).update(
                seen=True
            )
        audit(by, "exported", study, study.cohort_id, format=format, held_out=held_out)
    return written


def labelled_table(opened: OpenStudy, patients: Mask) -> pd.DataFrame:
    """A line for each row that the study judges, with its label last, as WEKA expects.

    A number that some row has several of gets a column for the lowest and one for the highest.
    """
    table = opened.table
    rows = np.flatnonzero(opened.labels.kept & patients[table.patient])
    step, steps = pd.factorize(table.step[rows])
    starts = table.clock.starts_of(steps)
    is_held_out = opened.held_out.patients[table.patient[rows]]
    columns = {
        "patient": table.patients.index[table.patient[rows]].array,
        "time": pd.array(
            [t.isoformat() if table.clock.is_intraday else str(t.date()) for t in starts], "str"
        )[step],
    }
    if is_held_out.any():
        columns["held_out"] = _yes_no(is_held_out)

    def add(name: str, values: pd.Series, dtype: str) -> None:
        while name in (*columns, "held_out", "positive"):
            name += "_"
        columns[name] = values.reindex(rows).astype(dtype).array

    for name, info in table.variables.items():
        found = table.values(name)
        values = pd.Series(found.value, found.row)
        by_row = values.groupby(level=0)
        if info.type is not Type.NUMBER:
            joined = (
                values
                if values.index.is_unique
                else by_row.agg(lambda cells: " | ".join(dict.fromkeys(cells)))
            )
            add(name, joined.astype("str"), "category" if info.type is Type.CATEGORY else "str")
        elif values.index.is_unique:
            add(name, values, "float64")
        else:
            add(f"{name}_min", by_row.min(), "float64")
            add(f"{name}_max", by_row.max(), "float64")
    return pd.DataFrame(columns | {"positive": _yes_no(opened.labels.positive[rows])})


def _yes_no(mask: Mask) -> pd.Categorical:
    return pd.Categorical.from_codes(mask.astype(int), ["no", "yes"])
