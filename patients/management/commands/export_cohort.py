import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.rights import OPERATOR
from patients.exporting import export_cohort, zipped
from patients.members import cohort_named


class Command(BaseCommand):
    help = "Write a whole cohort in the folder format."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort")
        parser.add_argument("path", type=Path, help="a new or empty folder, or a new .zip file")

    def handle(self, *args: Any, cohort: str, path: Path, **options: Any) -> None:
        if path.is_file() or (path.exists() and any(path.iterdir())):
            raise Refusal(f"{path} holds something already. Choose a new name.")
        files = export_cohort(by=OPERATOR, cohort=cohort_named(cohort))
        if path.suffix.lower() == ".zip":
            path.write_bytes(zipped(files))
        else:
            path.mkdir(parents=True, exist_ok=True)
            for name, data in files:
                (path / name).write_bytes(data)
        self.stdout.write(f"Wrote {path}.")
