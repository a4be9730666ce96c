import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.rights import OPERATOR
from patients.exporting import export_cohort, write_new
from patients.members import cohort_named


class Command(BaseCommand):
    help = "Write a whole cohort in the folder format."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort")
        parser.add_argument("path", type=Path, help="a new or empty folder, or a new .zip file")

    def handle(self, *args: Any, cohort: str, path: Path, **options: Any) -> None:
        write_new(path, lambda: export_cohort(by=OPERATOR, cohort=cohort_named(cohort)))
        self.stdout.write(f"Wrote {path}.")
