"""Times every page, API call and command through a real server, and prints the manual's table.

    python -m benchmarks.everything [SIZE ...] [--keep FOLDER] [--only PATTERN]

A size is a number of simulated patients, or the name of a cohort in ../shared/cohorts.
"""

import argparse
import hashlib
import os
import pickle
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import django
import numpy as np

from benchmarks.cohorts import SETTINGS
from ews_project.cli import USAGE
from tests.servers import Site

if TYPE_CHECKING:
    from benchmarks.tour import Timings

ROOT = Path(__file__).parents[1]
SIZES = ["30", "214", "2140", "sepsis", "20000"]
# The manual's table: a title, what was timed, and which percentile of its times.
LINES = [
    ("Cohort page, after a new entry", "cohort, changed", 50),
    ("Data quality page, after a new entry", "quality, changed", 50),
    ("Worklist", "GET worklist", 50),
    ("Review page", "GET review", 50),
    ("The same, as a process's first page of its study", "first page of a study", 50),
    ("Re-score by API, 95%", "POST api-study-rules-score", 95),
    ("The same while learning runs, 95%", "score while learning", 95),
    ("Re-score and redraw the editor, 95%", "POST edit", 95),
    ("Key press to new figures in Chromium, 95%", "key press", 95),
    ("Suggestions", "POST api-study-rules-suggestions", 50),
    ("A process's first suggestions for a study", "first suggestions", 50),
    ("Preview or save, twenty reviewers without pause, 95%", "twenty reviewers", 95),
    ("Live entry to stored alert, 95%", "POST api-live-cohort-entries", 95),
    ("The slowest one while a study is made", "entry while a study is made", 100),
    ("A batch of 200 entries", "batch of entries", 50),
    ("A patient's next questions", "GET api-questions-next-questions", 50),
    ("Making a study", "POST api-study-list", 50),
    ("Changing the largest variable's range", "PATCH api-variable-detail", 100),
    ("Exporting the cohort", "GET api-cohort-export", 50),
    ("Erasing a patient, also from each study", "POST api-patient-privacy-erasure", 50),
    ("`ews import_cohort`", "ews import_cohort", 50),
    ("`ews learn`", "ews learn", 50),
    ("`ews add_user`, which is all start-up", "ews add_user", 50),
]


def prepare(size: str, site: Site, timings: "Timings") -> None:
    from benchmarks.furnishing import add_results, add_work
    from core.rights import OPERATOR
    from evaluation.actions import create_study
    from patients.models import Cohort

    step, horizon, miss_cost = SETTINGS["simulator" if size.isdigit() else size]
    files, marks = ROOT.parent / "shared" / "cohorts" / size, []
    if size.isdigit():
        files, marks = site.folder / "files", ["--simulated"]
        timings.command(site, "simulate", files, "--patients", size, "--seed", 11)
    timings.command(site, "import_cohort", "c", files, "--step", step, *marks)
    cohort = Cohort.objects.get()
    study = create_study(by=OPERATOR, cohort=cohort, horizon=horizon, miss_cost=miss_cost)
    add_work(study, times=min(cohort.patients.count() // 10, 20))
    add_results(study)


def measure(size: str, folder: Path, keep: Path, only: str) -> "Timings":
    from django.conf import settings
    from django.db import connection

    from benchmarks.tour import Timings, Tour
    from evaluation.models import Study

    schema = b"".join(path.read_bytes() for path in sorted(ROOT.glob("*/migrations/0*.py")))
    kept = keep / f"{size}-{hashlib.sha256(schema).hexdigest()[:8]}.sqlite3"
    database, timings = Path(settings.DATABASES["default"]["NAME"]), Timings()
    connection.close()
    for path in database.parent.glob(f"{database.name}*"):
        path.unlink()
    data = {"EWS_DATA_DIR": str(database.parent)}
    with TemporaryDirectory(dir=folder) as scratch, Site(Path(scratch), **data) as site:
        if kept.with_suffix(".times").exists():
            shutil.copy(kept, database)
            timings = pickle.loads(kept.with_suffix(".times").read_bytes())
        else:
            prepare(size, site, timings)
            with closing(sqlite3.connect(kept)) as copy:
                connection.connection.backup(copy)
            kept.with_suffix(".times").write_bytes(pickle.dumps(timings))
        study = Study.objects.earliest("pk")
        Tour(site, study, timings, only, brief=size == "sepsis" or int(size) > 5000).run()
    return timings


def shown(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.{int(seconds < 10)}f} s"


def usual(times: list[float]) -> float:
    return float(np.median(times[1:] or times))


def report(timings: "Timings", whole: bool) -> None:
    from benchmarks.routes import routes

    print(f"{'':48}{'First':>9}{'Usual':>9}{'Mean CPU':>10}")
    for what, times in sorted(timings.seconds.items(), key=lambda each: -usual(each[1])):
        cpu = shown(timings.cpu[what] / len(times)) if what in timings.cpu else ""
        print(f"{what:48}{shown(times[0]):>9}{shown(usual(times)) * (len(times) > 1):>9}{cpu:>10}")
    for when, megabytes in timings.megabytes.items():
        print(f"Memory, {when}: {megabytes:,.0f} MB")
    for what, why in timings.failed.items():
        print(f"Failed: {what}: {why}")
    # A page does not say which methods it takes, so it counts as timed by any.
    timed = {*timings.seconds, *(what.split()[-1] for what in timings.seconds)}
    expected = [f"ews {name}" for name in re.findall(r"^  (\w+)", USAGE, re.MULTILINE)]
    for name, (_, methods) in routes().items():
        expected += [f"{method} {name}" for method in methods] or [name]
    if whole:
        print("Not timed:", ", ".join(what for what in expected if what not in timed), flush=True)


def table(results: dict[str, "Timings"]) -> str:
    def slowest_page(timings: "Timings") -> str:
        pages = {
            what.split()[1]: usual(times)
            for what, times in timings.seconds.items()
            if re.match("GET (?!api-|schema)", what)
        }
        return f"{shown(max(pages.values()))} ({max(pages, key=pages.get)})" if pages else "–"

    def memory(timings: "Timings") -> str:
        return " / ".join(f"{each / 1024:.1f}" for each in timings.megabytes.values()) + " GB"

    runs = results.values()
    rows = [
        ["Patients", *(f"{int(size):,}" if size.isdigit() else f"`{size}`" for size in results)],
        ["---", *["--:"] * len(results)],
        ["The slowest page, asked again", *map(slowest_page, runs)],
    ]
    for title, what, share in LINES:
        times = [run.seconds.get(what) for run in runs]
        rows.append([title, *(shown(np.percentile(t, share)) if t else "–" for t in times)])
    rows.append(["Memory: at the start / a study in use / five more open", *map(memory, runs)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, help=f"default: {' '.join(SIZES)}")
    parser.add_argument("--keep", type=Path, help="a folder that keeps each prepared database")
    parser.add_argument("--only", default="", help="matches PARTS in tour.py, or else GET routes")
    options, results = parser.parse_args(), {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for setting in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(setting, None)
        os.environ.update(
            EWS_DATA_DIR=str(folder / "data"),
            EWS_SECRET_KEY=os.urandom(32).hex(),
            EWS_EMAIL_URL="dummymail://",
            DJANGO_SETTINGS_MODULE="ews_project.settings",
        )
        django.setup()
        (keep := options.keep or folder).mkdir(parents=True, exist_ok=True)
        for size in options.sizes:
            start = time.perf_counter()
            results[size] = measure(size, folder, keep, options.only)
            took, load = time.perf_counter() - start, os.getloadavg()[0]
            print(f"\n{size}: this took {took:.0f} s, and the load is {load:.1f}")
            report(results[size], whole=not options.only)
    print(f"\n{table(results)}")


if __name__ == "__main__":
    main()
