"""What all `ews` commands share: set-up on first use, refusals without a traceback, and JSON."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from core.errors import Refusal
from core.terminal import Printable, printable

MIGRATION_LOCK = 0x657773


class Command(BaseCommand):
    migrates_first = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        for name in ("stdout", "stderr"):
            options[name] = Printable(options.get(name) or getattr(sys, name))
        try:
            if self.migrates_first:
                _migrate()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(printable(str(refusal))) from None
        except OperationalError as error:
            raise CommandError(f"The database did not answer: {error}") from None
        except OSError as error:
            raise CommandError(
                printable(f"{error.filename or 'Cannot go on'}: {error.strerror}.")
            ) from None
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def answer(self, as_json: bool, result: dict[str, Any], text: str) -> None:
        self.stdout.write(json.dumps(result, allow_nan=False) if as_json else text)


@contextmanager
def migration_lock() -> Iterator[None]:
    """A server and its workers often start together."""
    with (settings.DATA_DIR / "migration.lock").open("w") as file, connection.cursor() as cursor:
        locks.lock(file, locks.LOCK_EX)
        if shared := connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        yield
        if shared:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def _migrate() -> None:
    with migration_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
