import argparse
from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.rights import OPERATOR
from patients.members import cohort_named
from patients.undoing import undo_import


class Command(BaseCommand):
    help = "Take back what an import added. Studies keep their frozen copies."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort")
        parser.add_argument("number", type=int, help="as import_cohort and the import page give it")

    def handle(self, *args: Any, cohort: str, number: int, **options: Any) -> None:
        if not (source := cohort_named(cohort).imports.filter(pk=number).first()):
            raise Refusal(f"{cohort} has no import {number}.")
        undo_import(by=OPERATOR, source=source)
        self.stdout.write(f"{source} is undone.")
