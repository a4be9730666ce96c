import argparse
import sys
from pathlib import Path
from typing import Any

from core.backups.restoring import restore
from core.commands import Command as BaseCommand
from core.formats import counted


class Command(BaseCommand):
    help = "Fill an empty database, SQLite or PostgreSQL, from a backup of either."
    migrates_first = False

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("file", help="what `ews backup` wrote, or - for standard input")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as source:
            records, made = restore(source)
        self.stdout.write(f"Restored {counted(records, 'record')}, as of {made}.")
