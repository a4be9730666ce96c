import argparse
from pathlib import Path
from typing import Any

from alerts.privacy.exporting import export_patient
from core.commands import Command as BaseCommand
from core.rights import OPERATOR
from patients.exporting import write_new
from patients.members import patient_named


class Command(BaseCommand):
    help = "Write all that is held on one patient: the folder format, and a page to read."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort")
        parser.add_argument("patient", help="the clinic's id")
        parser.add_argument("path", type=Path, help="a new or empty folder, or a new .zip file")

    def handle(self, *args: Any, cohort: str, patient: str, path: Path, **options: Any) -> None:
        write_new(path, lambda: export_patient(by=OPERATOR, patient=patient_named(cohort, patient)))
        self.stdout.write(f"Wrote {path}.")
