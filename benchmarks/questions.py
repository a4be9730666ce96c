"""The replay of personal questions on whole cohorts.

It makes its own data folder. With DATABASE_URL it uses that database, which should be empty.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import django


def fitted(name: str) -> tuple[Any, float]:
    """The default set-up, clustered by every number and category. Also its CPU seconds."""
    from dataclasses import asdict

    from alerts.questionnaires import Replay, fit_questionnaire
    from alerts.tasks import fit_questions
    from core import jobs
    from core.rights import OPERATOR
    from patients.loading import load_variables
    from patients.models import Cohort
    from patients.questionnaires.set_up import SetUp, attributes_in

    cohort = Cohort.objects.get(name=name)
    set_up = asdict(SetUp(attributes=attributes_in(load_variables(cohort))))
    job = jobs.create_job(
        by=OPERATOR, cohort_id=cohort.pk, task=fit_questions.name, set_up=set_up, use=True
    )
    start = time.process_time()
    jobs.run_here(job, fit_questionnaire)
    return Replay.from_dict(cohort.questionnaires.get().replay), time.process_time() - start


def replayed(name: str, folder: Path) -> None:
    from core.rights import OPERATOR
    from evaluation.wording import spread
    from patients.files.folder import files_at
    from patients.importing import import_files

    import_files(by=OPERATOR, name=name, files=files_at([folder]))
    replay, seconds = fitted(name)
    print(
        f"{name}: {replay.scales} scales, {replay.severe:,} severe in "
        f"{replay.patients_with_severe} of {replay.patients} patients, {seconds:.1f} s of CPU"
    )
    for each in replay.lists if replay.severe else []:
        lead = each.lead_interval
        print(
            f"  {each.way:<12} {each.share:.0%} ({spread(each.interval)})  "
            f"lead {100 * each.lead:+.1f} ({100 * lead.low:+.1f} to {100 * lead.high:+.1f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="cohorts to replay, after the demo's")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("REDIS_URL", None)
        os.environ.update(EWS_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="ews_project.settings")
        django.setup()
        from django.core.management import call_command

        from patients.simulator import write_folder

        call_command("migrate", verbosity=0)
        write_folder(demo := Path(folder, "demo"))
        for path in (demo, *options.folders):
            replayed(path.name, path)


if __name__ == "__main__":
    main()
