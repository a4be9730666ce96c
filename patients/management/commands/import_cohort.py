import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.rights import OPERATOR
from patients.clock import STEPS
from patients.files.folder import files_at
from patients.files.numbers import MARKS
from patients.files.options import NO_MAPPING, Role
from patients.files.times import ORDERS
from patients.importing import import_files
from patients.models import Cohort

SETTINGS = ("step", "time_zone", "simulated", "dry_run", "save_mapping")
CHOICES = (
    "date_order",
    "decimal",
    "time_unit",
    "day_zero",
    "outcome_values",
    "encounters",
    "leave_out",
    "mapping",
)


def pair(text: str) -> tuple[str, str]:
    name, sign, choice = text.rpartition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"“{text}” has no = between the name and the choice")
    return name, choice


class Command(BaseCommand):
    help = "Import CSV, TSV, xlsx, REDCap, FHIR or ARFF files: all of it, or nothing."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        def several(flag: str, name: str, metavar: str, help: str, **more: Any) -> None:
            parser.add_argument(
                flag, dest=name, metavar=metavar, help=help, action="append", default=[], **more
            )

        parser.add_argument("cohort", help="made if it is new")
        parser.add_argument("paths", nargs="+", type=Path, metavar="path", help="a folder or files")
        parser.add_argument("--step", choices=STEPS, help="of a new cohort; default: 1d")
        parser.add_argument("--time-zone", help="of a new cohort; default: UTC")
        parser.add_argument("--simulated", action="store_true", help="mark a new cohort so")
        parser.add_argument("--date-order", choices=ORDERS, help="for dates such as 03/04/2024")
        parser.add_argument("--decimal", choices=MARKS, help="for numbers such as 1,234")
        parser.add_argument("--time-unit", help="what a time of 1 is, such as 1d, 1h or 21d")
        parser.add_argument("--day-zero", metavar="DATE", help="the date of study day 0")
        several("--column", "columns", "NAME=ROLE", f"one of {', '.join(Role)}", type=pair)
        several("--type", "types", "NAME=TYPE", "number, category or text", type=pair)
        several("--same-as", "same_as", "NAME=VARIABLE", "another spelling of it", type=pair)
        several("--outcome-value", "outcome_values", "VALUE", "means that the event happened")
        several("--encounter", "encounters", "CODE", "FHIR class or priority of an unplanned visit")
        parser.add_argument("--leave-out", action="store_true", help="import all but the faults")
        parser.add_argument(
            "--mapping", metavar="NAME", help=f"or {NO_MAPPING}; default: the newest that fits"
        )
        parser.add_argument("--save-mapping", metavar="NAME", help="keep these choices")
        parser.add_argument("--dry-run", action="store_true", help="check, and store nothing")
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *args: Any, cohort: str, paths: list[Path], json: bool, **options: Any
    ) -> None:
        choices = {name: options[name] for name in (*SETTINGS, *CHOICES)}
        choices |= {name: dict(options[name]) for name in ("columns", "types", "same_as")}
        outcome = import_files(by=OPERATOR, name=cohort, files=files_at(paths), **choices)
        for warning in outcome.warnings:
            self.stderr.write(str(warning))
        lines = outcome.sentences
        lines += [f"Read {what}: {count:,}." for what, count in outcome.found.items()]
        lines += [f"Skipped {count:,} ({why})." for why, count in outcome.skipped.items()]
        if outcome.import_id:
            lines.append(f"This is import {outcome.import_id}. `ews undo_import` takes it back.")
        if Cohort.objects.filter(name=cohort, members=None).exists():
            lines.append("Nobody belongs to it yet. Give access with `ews add_user --cohort`.")
        self.answer(json, outcome.as_dict(), "\n".join(lines))
