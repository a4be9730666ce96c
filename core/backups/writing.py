"""Writing a backup."""

import base64
import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import BinaryField, JSONField, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from core.backups import FORMAT, tables
from core.models import AuditRecord

ROWS_AT_ONCE = 2000


def back_up(output: IO[bytes]) -> int:
    """The number of records written."""
    AuditRecord.objects.create(action="backed up", target="the database")
    records = 0
    with gzip.open(output, "wt", compresslevel=1, encoding="ascii") as file, _one_moment():

        def write(line: object) -> None:
            file.write(json.dumps(line, default=_as_text, separators=(",", ":")) + "\n")

        migrations = MigrationLoader(connection).graph.leaf_nodes()
        made = f"{timezone.now():%Y-%m-%d %H:%M} UTC"
        write({"format": FORMAT, "made": made, "migrations": migrations})
        for table, model in tables(apps).items():
            fields = [field for field in model._meta.local_concrete_fields if not field.generated]
            columns = [field.column for field in fields]
            write({"table": table, "columns": columns, "last_id": _last_id(model)})
            for rows in _batches(model, fields):
                write(rows)
                records += len(rows)
        write({"records": records})
    output.flush()
    return records


@contextmanager
def _one_moment() -> Iterator[None]:
    """Not `atomic`, which on SQLite would hold up every entry until the backup ends."""
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _batches(model: Any, fields: list[Any]) -> Iterator[list[Any]]:
    """JSON goes as text, which keeps its null apart from the database's."""
    names = [Cast(f.name, TextField()) if isinstance(f, JSONField) else f.attname for f in fields]
    size = 1 if any(isinstance(field, BinaryField) for field in fields) else ROWS_AT_ONCE
    rows = model._base_manager.order_by("pk").values_list(*names).iterator(size)
    while batch := list(islice(rows, size)):
        yield batch


def _last_id(model: Any) -> int | None:
    """Of deleted rows too: the audit trail names them, so their ids must not be given again."""
    if not (key := model._meta.auto_field):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            query = "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
            cursor.execute(query, [model._meta.db_table])
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [model._meta.db_table, key.column])
        last: int | None = cursor.fetchone()[0]
        return last


def _as_text(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
