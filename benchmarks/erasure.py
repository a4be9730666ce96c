"""How long exporting and erasing a patient take, and how long others wait to save.

    python -m benchmarks.erasure --patients 20000 --studies 3

It fills the scratch database in EWS_DATA_DIR or DATABASE_URL with simulated patients, once.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.core.management import call_command

from benchmarks.imports import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=214)
    parser.add_argument("--studies", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "ews_project.settings"
    django.setup()
    from core.rights import OPERATOR
    from evaluation.actions import create_study
    from patients.models import Cohort, Reading

    call_command("migrate", verbosity=0)
    name = f"erasure-{arguments.patients}"
    with TemporaryDirectory() as folder:
        if not Cohort.objects.filter(name=name).exists():
            call_command("simulate", f"{folder}/files", patients=arguments.patients)
            call_command("import_cohort", name, f"{folder}/files", simulated=True)
        cohort = Cohort.objects.get(name=name)
        for _ in range(arguments.studies - cohort.studies.count()):
            create_study(by=OPERATOR, cohort=cohort)
        print(f"{Reading.objects.filter(patient__cohort=cohort).count():,} readings")
        code = cohort.patients.all()[0].code
        print("export", measure("export_patient", name, code, Path(folder, "one.zip"))[1])
        print("erase ", measure("erase_patient", name, code, "--yes")[1])


if __name__ == "__main__":
    main()
