import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from core.backups.writing import back_up
from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.formats import counted


class Command(BaseCommand):
    help = "Write all data to one file, as it is at one moment. The site may go on running."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *args: Any, file: str, **options: Any) -> None:
        records = back_up(sys.stdout.buffer) if file == "-" else _to_file(Path(file))
        self.stderr.write(f"Backed up {counted(records, 'record')}.", style_func=str)


def _to_file(path: Path) -> int:
    """The file gets its name only once it is whole."""
    if path.exists():
        raise Refusal(f"{path} exists already. Name a new file.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        with (partial := Path(folder, "partial")).open("wb") as output:
            records = back_up(output)
            os.fsync(output.fileno())
        partial.rename(path)
    return records
