"""Backups that SQLite and PostgreSQL both read, and that stream through a pipe.

A backup is gzipped JSON lines: a heading with the migrations, then for each table an object
followed by lists of rows, and at last the number of records.
"""

from typing import Any

FORMAT = "ews backup 1"


def tables(apps: Any) -> dict[str, Any]:
    """Every model that has a table, so that a new one cannot be forgotten."""
    models = apps.get_models(include_auto_created=True)
    return {m._meta.db_table: m for m in models if m._meta.managed and not m._meta.proxy}
