"""Clearing the database's files of deleted rows.

SQLite's `secure_delete` zeroes a row, but misses the copies that page splits left behind, and
those in its log. Only rewriting the file removes them all.
"""

import time
from contextlib import suppress

from django.conf import settings
from django.db import OperationalError, connection

# Writers wait while the file is rewritten, which takes about a second at this size.
LARGEST_AT_ONCE = 100_000_000
ATTEMPTS = 30
# Writers also wait while a checkpoint waits for readers, so each attempt is short.
WAIT_SECONDS = 0.2
TRACES = (
    "The database's files may still hold traces of deleted rows, which the product cannot show. "
    "To clear them, run `ews compact` at a quiet time."
)


def compact_if_quick() -> str:
    """A warning, if traces may be left."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return TRACES
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        is_small = cursor.fetchone()[0] <= LARGEST_AT_ONCE
    # The rows are gone by now, so a full disk must not make their deletion look failed.
    with suppress(OperationalError):
        if not is_small:
            _empty_log()
        elif compact():
            return ""
    return TRACES


def compact() -> bool:
    """False if a long reader kept SQLite's log from being emptied."""
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        # PostgreSQL's statistics quote values too.
        cursor.execute("VACUUM" if is_sqlite else "VACUUM FULL ANALYZE")
    return not is_sqlite or _empty_log()


def _empty_log() -> bool:
    usual = settings.DATABASES["default"]["OPTIONS"]["timeout"]
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout={WAIT_SECONDS * 1000:.0f}")
        try:
            for _ in range(ATTEMPTS):
                # The passive one does the copying, and holds nobody up.
                cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                if not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return True
                time.sleep(WAIT_SECONDS)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual * 1000}")
    return False
