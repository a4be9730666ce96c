"""Reading a backup into an empty database: all of it, or nothing."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO, Any

from django.core.management import call_command
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from core.backups import FORMAT, tables
from core.commands import migration_lock
from core.errors import Refusal
from core.models import AuditRecord
from core.rows import insert_rows

DAMAGED = "Nothing was restored: this is not a backup, or it is damaged or cut short."
# All that people make hangs on one of these. A new database fills some other tables by itself.
MADE_BY_PEOPLE = ("core_user", "patients_cohort", "core_auditrecord")
WRITTEN_AS_IS = (
    models.BooleanField,
    models.CharField,
    models.FloatField,
    models.IntegerField,
    models.JSONField,
    models.TextField,
)


def restore(source: IO[bytes]) -> tuple[int, str]:
    """The number of records, and when the backup was made."""
    lines = _lines(source)
    heading = next(lines, None)
    if not isinstance(heading, dict) or heading.get("format") != FORMAT:
        raise Refusal(DAMAGED)
    with migration_lock():
        _refuse_unless_empty()
        known = _make_tables([tuple(each) for each in heading["migrations"]])
        try:
            with transaction.atomic():
                records = _fill(known, lines)
        except IntegrityError:
            raise Refusal("Nothing was restored: the backup's records do not agree.") from None
        call_command("migrate", verbosity=0, skip_checks=True)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
    AuditRecord.objects.create(action="restored", target=f"the backup of {heading['made']}")
    return records, heading["made"]


def _lines(source: IO[bytes]) -> Iterator[Any]:
    try:
        with gzip.open(source) as file:
            yield from map(json.loads, file)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise Refusal(DAMAGED) from None


def _refuse_unless_empty() -> None:
    with connection.cursor() as cursor:
        for table in set(MADE_BY_PEOPLE).intersection(connection.introspection.table_names()):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise Refusal(
                    "Nothing was restored: this database holds users, cohorts or an audit trail. "
                    "Name a new one with DATABASE_URL or EWS_DATA_DIR."
                )


def _make_tables(migrations: list[Any]) -> dict[str, Any]:
    """As they were when the backup was made. Later migrations then run on its data."""
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    if not all(each in graph for each in migrations):
        raise Refusal("Nothing was restored: a newer version made this backup. Upgrade first.")
    needed = {step for each in migrations for step in graph.forwards_plan(each)}
    if (executor.loader.applied_migrations.keys() & graph.nodes.keys()) - needed:
        raise Refusal(
            "Nothing was restored: the backup is older than this database's tables. "
            "Restore into a new database, before any other command has run on it."
        )
    plan = [step for step in executor.migration_plan(migrations) if not step[1]]
    return tables(executor.migrate(migrations, plan).apps)


def _fill(known: dict[str, Any], lines: Iterator[Any]) -> int:
    records, line = 0, next(lines, None)
    try:
        while isinstance(line, dict) and "table" in line:
            table, columns = line["table"], line["columns"]
            fields = {field.column: field for field in known[table]._meta.local_concrete_fields}
            readers = [_reader(fields[column]) for column in columns]
            _clear(known[table], line["last_id"])
            while isinstance(line := next(lines, None), list):
                by_column = zip(readers, zip(*line, strict=True), strict=True)
                read = (map(each, values) if each else values for each, values in by_column)
                insert_rows(table, columns, zip(*read, strict=True))
                records += len(line)
    except Refusal:
        raise
    except Exception as error:
        # Damage can show as any error, long before the checksum at the end is reached.
        for _ in lines:
            pass
        if isinstance(error, DataError):
            raise Refusal(
                f"Nothing was restored: {table} has a value that does not fit: {error}"
            ) from None
        raise
    if line != {"records": records} or list(lines):
        raise Refusal(DAMAGED)
    return records


def _clear(model: Any, last_id: int | None) -> None:
    """Empty the table, and let its ids go on after the backup's last."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
        if last_id and connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
        elif last_id:
            key = model._meta.auto_field.column
            cursor.execute(
                "SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table, key, last_id]
            )


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """From a backup's text to what this database takes."""
    while field.is_relation:
        field = field.target_field
    if isinstance(field, WRITTEN_AS_IS):
        return None

    def read(value: Any) -> Any:
        return field.get_db_prep_save(field.to_python(value), connection)

    # The readings of an entry share their time.
    return lru_cache(1000)(read) if isinstance(field, models.DateField) else read
