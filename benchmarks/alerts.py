"""From a live entry to its stored alert, over HTTP, in simulated cohorts of several sizes.

It makes its own data folder. With DATABASE_URL it uses that database, which should be empty.
"""

import argparse
import http.client
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import django
import numpy as np

RULES = """\
safety_net if temperature >= 38 then call within 1h
if spo2 <= 90 then emergency
if change(wellbeing) <= -20 and max(temperature, 3d) >= 37.5 then test crp >= 50 then visit
if streak(pain >= 60) >= 2 and age >= 50 then call
if count(symptom >= 60) >= 3 and mean(wellbeing, 3d) <= 50 then call
if days_since_event <= 14 and note contains "fever" then call
"""
WARM_UP, BATCH, FEVER_SHARE = 10, 200, 0.05
IMPORTED_AT_ONCE = 2000


def prepare(size: int) -> tuple[str, list[str]]:
    """A cohort with released rules and a notification target. Its device token and its ids."""
    from alerts.models import Target
    from core.models import User
    from core.rights import OPERATOR
    from evaluation.actions import create_study
    from patients.importing import import_files
    from patients.members import enrol_user
    from patients.models import Cohort
    from patients.simulator import simulate
    from rules.editing import write_rule_set
    from rules.held_out import check_held_out
    from rules.models import State
    from rules.signoff import move

    for start in range(0, size, IMPORTED_AT_ONCE):
        files = []
        for name, table in simulate(min(size - start, IMPORTED_AT_ONCE), seed=start).items():
            if "patient" in table:
                table["patient"] = f"{start}-" + table["patient"]
            files.append((f"{name}.csv", table.to_csv(index=False).encode()))
        import_files(by=OPERATOR, name=str(size), files=files, simulated=True)
        if not start:
            cohort = Cohort.objects.get(name=str(size))
            study = create_study(by=OPERATOR, cohort=cohort)
    for name in ("author", "approver"):
        enrol_user(by=OPERATOR, name=name, role="reviewer", cohorts=[cohort])
    author, approver = (User.objects.get(username=name) for name in ("author", "approver"))
    rules = write_rule_set(by=author, study=study, rules=RULES)
    check_held_out(by=author, rule_set=rules)
    move(by=author, rule_set=rules, to=State.SUBMITTED, reason="A benchmark.")
    move(by=approver, rule_set=rules, to=State.APPROVED)
    move(by=approver, rule_set=rules, to=State.LIVE)
    Target.objects.create(cohort=cohort, channel="email", address="ward@example.org")
    access = enrol_user(by=OPERATOR, name="app", role="device", cohorts=[cohort], token=True)
    return access.token or "", list(cohort.patients.values_list("code", flat=True))


@contextmanager
def serving() -> Iterator[http.client.HTTPConnection]:
    command = [sys.executable, str(Path(__file__).parents[1] / "manage.py"), "serve", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = re.search(r"http://(\S+)/", server.stdout.readline())
            assert address
            yield http.client.HTTPConnection(address[1])
        finally:
            server.terminate()


def entry(patient: str, *, fever: bool) -> list[dict[str, object]]:
    """Five readings, a little more than a simulated diary day has."""
    values = {"temperature": 38.6 if fever else 36.8, "wellbeing": 75, "pain": 10, "fatigue": 20}
    time = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
    return [
        {"patient": patient, "time": time, "variable": name, "value": value}
        for name, value in (values | {"note": "Slept well"}).items()
    ]


def measure(size: int, calls: int) -> str:
    token, patients = prepare(size)
    draw = random.Random(0)
    with serving() as connection:

        def post(lines: list[dict[str, object]]) -> tuple[float, Any]:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            body, start = json.dumps(lines), time.perf_counter()
            connection.request("POST", f"/api/v1/cohorts/{size}/entries/", body, headers)
            answer = json.load(connection.getresponse())
            assert answer["accepted"] == len(lines), answer
            return time.perf_counter() - start, answer

        # Each is a patient's first fever, so each opens an alert and stores a notification.
        chosen = draw.sample(patients, min(WARM_UP + calls, size))
        singles = [post(entry(patient, fever=True)) for patient in chosen][WARM_UP:]
        assert all(answer["consequence"] for _, answer in singles)
        batches = [draw.sample(patients, min(BATCH, size)) for _ in range(10)]
        seconds = sum(
            post([x for p in batch for x in entry(p, fever=draw.random() < FEVER_SHARE)])[0]
            for batch in batches
        )
    median, high = 1000 * np.percentile([taken for taken, _ in singles], [50, 95])
    rate = sum(map(len, batches)) / seconds
    return (
        f"| {size:,} | {median:.0f} ms | {high:.0f} ms | {rate:,.0f} | {os.getloadavg()[0]:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="+", default=[200, 20_000])
    parser.add_argument("--calls", type=int, default=190, help="single entries to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("REDIS_URL", None)
        os.environ.update(
            EWS_DATA_DIR=folder,
            EWS_EMAIL_URL="dummymail://",
            DJANGO_SETTINGS_MODULE="ews_project.settings",
        )
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        print("| Patients | Median | 95th percentile | Entries a second in batches | Load |")
        print("|--:|--:|--:|--:|--:|")
        for size in options.patients:
            print(measure(size, options.calls), flush=True)


if __name__ == "__main__":
    main()
