"""Jobs a minute with one worker and with two, and the time and memory of backup and restore.

It needs the test extras, PostgreSQL and Redis, and starts servers of its own.
"""

import argparse
import os
import secrets
import subprocess
import tempfile
import time
from pathlib import Path

from tests import servers
from tests.servers import Site, wait_for


def jobs_a_minute(site: Site, token: str, study: int, jobs: int) -> float:
    start = time.perf_counter()
    for _ in range(jobs):
        site.call(token, f"studies/{study}/learn/", {"learner": "ripper"})

    def count(status: str) -> int:
        return site.call(token, f"jobs/?status={status}")[1]["count"]

    wait_for(lambda: not (count("queued") or count("running")), seconds=3600, pause=0.25)
    assert not count("failed")
    return 60 * jobs / (time.perf_counter() - start)


def measure_workers(site: Site, jobs: int) -> None:
    site.run("simulate", site.folder / "small")
    site.run("import_cohort", "small", site.folder / "small", "--simulated")
    _, token = site.add_user("kim", "scientist", "small")
    study = site.serve().call(token, "studies/", {"cohort": "small"})[1]["id"]
    print("| Workers | Jobs a minute | Load |\n|--:|--:|--:|")
    cores = sorted(os.sched_getaffinity(0))
    for number in (1, 2):
        # A core each, as on separate machines. Otherwise the first would take both.
        os.sched_setaffinity(0, [cores[number % len(cores)]])
        site.start("worker")
        os.sched_setaffinity(0, cores)
        jobs_a_minute(site, token, study, 4)  # Loads the code and opens the study.
        rate = jobs_a_minute(site, token, study, jobs)
        print(f"| {number} | {rate:.0f} | {os.getloadavg()[0]:.1f} |", flush=True)


def timed(what: str, site: Site, *arguments: object) -> None:
    start = time.perf_counter()
    command = [*site.command, *map(str, arguments)]
    with subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    seconds, own = time.perf_counter() - start, used.ru_utime + used.ru_stime
    print(
        f"| {what} | {seconds:.0f} s | {own:.0f} s | {used.ru_maxrss / 1024:.0f} MB |", flush=True
    )


def measure_backups(folder: Path, postgres: str, patients: int) -> None:
    first, back = (Site(folder, EWS_DATA_DIR=str(folder / name)) for name in ("first", "back"))
    moved = Site(folder, DATABASE_URL=servers.new_database(postgres))
    first.run("simulate", folder / "large", "--patients", patients)
    readings = first.json("import_cohort", "large", folder / "large", "--simulated")["readings"]
    print(f"| {readings:,} readings | Time | Its own CPU | Memory |\n|---|--:|--:|--:|")
    timed("Back up SQLite", first, "backup", folder / "one")
    timed("Restore to PostgreSQL", moved, "restore", folder / "one")
    timed("Back up PostgreSQL", moved, "backup", folder / "two")
    timed("Restore to SQLite", back, "restore", folder / "two")
    print(f"The file has {(folder / 'one').stat().st_size / 1e6:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["workers", "backups"])
    parser.add_argument("--jobs", type=int, default=20)
    parser.add_argument("--patients", type=int, default=2140, help="for backups")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, servers.postgres_server() as postgres:
        folder = Path(name)
        if options.what == "backups":
            return measure_backups(folder, postgres, options.patients)
        with (
            servers.redis_server(folder) as redis,
            Site(
                folder,
                DATABASE_URL=servers.new_database(postgres),
                REDIS_URL=redis,
                EWS_SECRET_KEY=secrets.token_hex(32),
            ) as site,
        ):
            return measure_workers(site, options.jobs)


if __name__ == "__main__":
    main()
