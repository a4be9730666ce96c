import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.rights import OPERATOR
from patients.clock import STEPS
from patients.files.folder import files_at
from patients.files.numbers import MARKS
from patients.files.times import ORDERS
from patients.importing import import_files
from patients.models import Cohort

PASSED_ON = ("step", "time_zone", "simulated", "date_order", "decimal", "dry_run")


class Command(BaseCommand):
    help = "Import patients.csv, diary.csv, events.csv and variables.csv: all of it, or nothing."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort", help="made if it is new")
        parser.add_argument("paths", nargs="+", type=Path, metavar="path", help="a folder or files")
        parser.add_argument("--step", choices=STEPS, help="of a new cohort; default: 1d")
        parser.add_argument("--time-zone", help="of a new cohort; default: UTC")
        parser.add_argument("--simulated", action="store_true", help="mark a new cohort so")
        parser.add_argument("--date-order", choices=ORDERS, help="for dates such as 03/04/2024")
        parser.add_argument("--decimal", choices=MARKS, help="for numbers such as 1,234")
        parser.add_argument("--dry-run", action="store_true", help="check, and store nothing")
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *args: Any, cohort: str, paths: list[Path], json: bool, **options: Any
    ) -> None:
        settings = {name: options[name] for name in PASSED_ON}
        outcome = import_files(by=OPERATOR, name=cohort, files=files_at(paths), **settings)
        for warning in outcome.warnings:
            self.stderr.write(str(warning))
        lines = outcome.sentences
        if Cohort.objects.filter(name=cohort, members=None).exists():
            lines.append("Nobody belongs to it yet. Give access with `ews add_user --cohort`.")
        self.answer(json, outcome.as_dict(), "\n".join(lines))
