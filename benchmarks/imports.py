"""How long an import takes, how much memory it needs, and how long others wait to save.

    python -m benchmarks.imports FOLDER --step 1h --times 1 10

It runs `ews import_cohort` on a new SQLite file, or on the scratch database in DATABASE_URL.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import django
import pandas as pd
from django.db import transaction

MANAGE = Path(__file__).parents[1] / "manage.py"


def multiply(source: Path, target: Path, times: int) -> None:
    """Write the cohort with each patient so many times, under new ids."""
    for path in source.glob("*.csv*"):
        table = pd.read_csv(path, dtype="str", keep_default_na=False)
        for copy in range(times if "patient" in table else 1):
            part = table.assign(patient=table["patient"] + f"-{copy}") if copy else table
            part.to_csv(
                target / path.name.removesuffix(".gz"), mode="a", header=not copy, index=False
            )


def measure(*arguments: object) -> tuple[str, str]:
    """What the command printed, and what it cost."""
    from core.models import User, audit
    from patients.models import Cohort

    reviewer, _ = User.objects.get_or_create(username="benchmark", role="reviewer")
    command = [sys.executable, str(MANAGE), *map(str, arguments)]
    longest, start = 0.0, time.perf_counter()
    with TemporaryFile("w+") as answer:
        process = subprocess.Popen(command, stdout=answer, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            before = time.perf_counter()
            with transaction.atomic():
                # As the first live entry of a new patient does, which has the most to wait for.
                for cohort in Cohort.objects.filter(name=arguments[1]):
                    cohort.lock()
                audit(reviewer, "saved", reviewer, None)
            longest = max(longest, time.perf_counter() - before)
            time.sleep(0.1)
        seconds, (_, status, usage) = time.perf_counter() - start, ended
        if status:
            sys.exit(f"{arguments[0]} failed.")
        answer.seek(0)
        return answer.read(), (
            f"{seconds:6.1f} s  {usage.ru_utime + usage.ru_stime:6.1f} s CPU  "
            f"{usage.ru_maxrss / 1024:6.0f} MB  longest save {longest:.1f} s  "
            f"load {os.getloadavg()[0]:.1f}"
        )


def run(folder: str, times: int, arguments: argparse.Namespace) -> None:
    name = f"benchmark-{uuid.uuid4().hex[:8]}"
    numbers = []
    for _ in range(1 + arguments.again):
        answer, cost = measure("import_cohort", name, folder, "--step", arguments.step, "--json")
        counts = json.loads(answer)
        numbers.append(counts["import_id"])
        sizes = f"{counts['readings']:>10,} new {counts['known_readings']:>10,} known"
        print(f"{times:>3}× {sizes}  {cost}", flush=True)
    if arguments.undo:
        print(f"{times:>3}× {'undone':>31}  {measure('undo_import', name, numbers[0])[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", default="1d")
    parser.add_argument("--times", type=int, nargs="+", default=[1])
    parser.add_argument("--again", action="store_true", help="also send the same files twice")
    parser.add_argument("--undo", action="store_true", help="also undo the import")
    arguments = parser.parse_args()
    with TemporaryDirectory() as data:
        os.environ.update(EWS_DATA_DIR=data, DJANGO_SETTINGS_MODULE="ews_project.settings")
        subprocess.run([sys.executable, MANAGE, "migrate", "--verbosity", "0"], check=True)
        django.setup()
        for times in arguments.times:
            with TemporaryDirectory() as folder:
                multiply(arguments.folder, Path(folder), times)
                run(folder, times, arguments)


if __name__ == "__main__":
    main()
