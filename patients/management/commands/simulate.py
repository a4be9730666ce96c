import argparse
from pathlib import Path
from typing import Any

from core.commands import Command as BaseCommand
from core.errors import Refusal
from patients.simulator import write_folder

MOST_PATIENTS = 100_000


class Command(BaseCommand):
    help = "Write a simulated cohort in the folder format."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="new or empty")
        parser.add_argument("--patients", type=int, default=214, help="default: 214")
        parser.add_argument("--seed", type=int, default=0, help="default: 0")

    def handle(self, *args: Any, folder: Path, patients: int, seed: int, **options: Any) -> None:
        if not 1 <= patients <= MOST_PATIENTS or seed < 0:
            raise Refusal(f"Choose 1 to {MOST_PATIENTS:,} patients, and a seed of 0 or more.")
        if folder.exists() and any(folder.iterdir()):
            raise Refusal(f"{folder} is not empty. Choose a new folder.")
        write_folder(folder, patients, seed)
        self.stdout.write(f"Wrote {patients:,} simulated patients. Import them with --simulated.")
