import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.exporting import export_study
from evaluation.models import Study


class Command(BaseCommand):
    help = "Write a study's labelled rows, for its development patients."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("study", type=int, help="its id")
        parser.add_argument("file", type=Path, help="ending in .csv, .parquet or .arff")
        parser.add_argument(
            "--held-out",
            action="store_true",
            help="add the held-out patients, who then count as seen",
        )

    def handle(self, *args: Any, study: int, file: Path, held_out: bool, **options: Any) -> None:
        if not (found := Study.objects.filter(pk=study).first()):
            raise Refusal(f"There is no study {study}.")
        if not file.parent.is_dir():
            raise Refusal(f"There is no folder {file.parent}.")
        ending = file.suffix[1:].lower()
        file.write_bytes(export_study(by=OPERATOR, study=found, format=ending, held_out=held_out))
        self.stdout.write(f"Wrote {file}.")
