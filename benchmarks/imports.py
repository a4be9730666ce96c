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
from tempfile import TemporaryDirectory

import django
import pandas as pd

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


def measure(name: str, folder: Path, step: str) -> str:
    from core.models import User, audit

    reviewer, _ = User.objects.get_or_create(username="benchmark", role="reviewer")
    command = [sys.executable, MANAGE, "import_cohort", name, folder, "--step", step, "--json"]
    longest, start = 0.0, time.perf_counter()
    with (folder / "answer").open("w+") as answer:
        process = subprocess.Popen(command, stdout=answer, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            before = time.perf_counter()
            audit(reviewer, "saved", reviewer, None)
            longest = max(longest, time.perf_counter() - before)
            time.sleep(0.1)
        seconds, usage = time.perf_counter() - start, ended[2]
        answer.seek(0)
        counts = json.load(answer)
    return (
        f"{counts['readings']:>10,} new {counts['known_readings']:>10,} known  {seconds:6.1f} s  "
        f"{usage.ru_utime + usage.ru_stime:6.1f} s CPU  {usage.ru_maxrss / 1024:6.0f} MB  "
        f"longest save {longest:.1f} s  load {os.getloadavg()[0]:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", default="1d")
    parser.add_argument("--times", type=int, nargs="+", default=[1])
    parser.add_argument("--again", action="store_true", help="also send the same files twice")
    arguments = parser.parse_args()
    with TemporaryDirectory() as data:
        os.environ.update(EWS_DATA_DIR=data, DJANGO_SETTINGS_MODULE="ews_project.settings")
        subprocess.run([sys.executable, MANAGE, "migrate", "--verbosity", "0"], check=True)
        django.setup()
        for times in arguments.times:
            with TemporaryDirectory() as folder:
                multiply(arguments.folder, Path(folder), times)
                name = f"benchmark-{uuid.uuid4().hex[:8]}"
                for _ in range(1 + arguments.again):
                    print(f"{times:>3}×", measure(name, Path(folder), arguments.step), flush=True)


if __name__ == "__main__":
    main()
