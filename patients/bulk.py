"""Frames into and out of tables. Model instances would take about six times as long."""

from typing import Any

import numpy as np
import pandas as pd
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Model, QuerySet, TextField
from django.db.models.functions import Cast

from core.rows import insert_rows
from patients.data import TIME

BATCH = 50_000
IDS_AT_ONCE = 2_000


def select(queryset: QuerySet[Any], **dtypes: str) -> pd.DataFrame:
    fields = [Cast(name, TextField()) if kind == TIME else name for name, kind in dtypes.items()]
    frames = [_typed([], dtypes)]
    try:
        statement = queryset.values_list(*fields).query.sql_with_params()
    except EmptyResultSet:
        return frames[0]
    with connection.cursor() as cursor:
        cursor.execute(*statement)
        while rows := cursor.fetchmany(BATCH):
            frames.append(_typed(rows, dtypes))
    return pd.concat(frames, ignore_index=True)


def insert(model: type[Model], frame: pd.DataFrame) -> None:
    """The frame's columns are named as the table's are."""
    for start in range(0, len(frame), BATCH):
        batch = frame.iloc[start : start + BATCH]
        rows = zip(*(_plain(batch[name]) for name in batch), strict=True)
        insert_rows(model._meta.db_table, list(frame.columns), rows)


def batches(ids: pd.Series) -> list[list[int]]:
    """Each is short enough for one statement."""
    return [ids.iloc[at : at + IDS_AT_ONCE].tolist() for at in range(0, len(ids), IDS_AT_ONCE)]


def _typed(rows: list[Any], dtypes: dict[str, str]) -> pd.DataFrame:
    plain = [(name, object if kind in (TIME, "str") else kind) for name, kind in dtypes.items()]
    records, columns = np.fromiter(rows, plain, len(rows)), {}
    for name, kind in dtypes.items():
        columns[name] = records[name]
        if kind in (TIME, "str"):
            codes, distinct = pd.factorize(records[name])
            if kind == TIME:
                distinct = pd.to_datetime(distinct, format="ISO8601", utc=True)
            columns[name] = pd.array(distinct, kind).take(codes, allow_fill=True)
    return pd.DataFrame(columns)


def _plain(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        codes, distinct = pd.factorize(column)
        adapted = [*map(connection.ops.adapt_datetimefield_value, distinct.to_pydatetime()), None]
        return [adapted[code] for code in codes.tolist()]
    return list(column.to_numpy(object, na_value=None))
