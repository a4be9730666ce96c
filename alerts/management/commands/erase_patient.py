import argparse
from dataclasses import asdict
from typing import Any

from alerts.privacy.erasing import erase_patient, plan_erasure
from core.commands import Command as BaseCommand
from core.errors import Refusal
from core.rights import OPERATOR
from patients.members import patient_named


class Command(BaseCommand):
    help = "Erase a patient, also from studies. Without --yes, only say what would go."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("cohort")
        parser.add_argument("patient", help="the clinic's id")
        parser.add_argument("--yes", action="store_true", help="erase; it cannot be undone")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def handle(self, *args: Any, cohort: str, patient: str, yes: bool, **options: Any) -> None:
        found = patient_named(cohort, patient)
        if not yes:
            would = plan_erasure(by=OPERATOR, patient=found).sentences
            raise Refusal("\n".join(["Nothing was erased. With --yes, this happens:", *would]))
        done = erase_patient(by=OPERATOR, patient=found, confirm=patient)
        first = f"Erased. The audit trail knows them as patient {done.erasure.number}."
        text = "\n".join([first, *done.erasure.sentences, done.warning])
        self.answer(options["json"], asdict(done), text.strip())
