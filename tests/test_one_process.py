"""Jobs and faults with nothing but `ews serve` and SQLite."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from tests.cohorts import ward_files
from tests.servers import wait_for

# Whoever comes to store an import's events never gets further.
ENDLESS = """
CREATE TRIGGER endless BEFORE INSERT ON patients_event BEGIN
  SELECT count(*)
  FROM patients_reading a, patients_reading b, patients_reading c, patients_reading d
  WHERE a.id + b.id + c.id + d.id < 0;
END"""


def test_a_killed_import_resumes_and_learning_does_not_wait_for_a_comparison(site):
    site.environment["EWS_JOB_LOST_SECONDS"] = "6"
    _, token = site.add_user("kim", "scientist")
    with requests.Session() as session:
        session.trust_env = False
        upload = session.post(
            f"{site.serve().url}/api/v1/uploads/",
            {"cohort": "ward"},
            headers={"Authorization": f"Bearer {token}"},
            files=[("files", file) for file in ward_files()],
        ).json()["id"]

    file = site.folder / "data" / "ews.sqlite3"
    with closing(sqlite3.connect(file, 60, isolation_level=None)) as database:
        database.execute(ENDLESS)
        with ThreadPoolExecutor() as pool:
            confirming = pool.submit(site.call, token, f"uploads/{upload}/confirm/", {})
            try:
                wait_for(lambda: database.execute("SELECT 1 FROM patients_reading").fetchall())
                assert site.call(token, "cohorts/")[1]["count"] == 0
            finally:
                site.server.kill()
            with pytest.raises(ConnectionError):
                confirming.result()
        database.execute("DROP TRIGGER endless")

    site.serve()
    outcome = wait_for(lambda: site.call(token, f"uploads/{upload}/")[1]["outcome"], pause=0.2)
    assert outcome["readings"] == 3610
    assert site.call(token, "cohorts/ward/imports/")[1]["count"] == 1

    def status(job):
        return site.call(token, f"jobs/{job}/")[1]["status"]

    study = site.call(token, "studies/", {"cohort": "ward"})[1]["id"]
    long = {"repeats": 5, "grid": True}
    comparison = site.call(token, f"studies/{study}/comparisons/", long)[1]["id"]
    wait_for(lambda: status(comparison) == "running")
    learning = site.call(token, f"studies/{study}/learn/", {"learner": "ripper"})[1]["id"]
    wait_for(lambda: status(learning) == "done", pause=0.2)
    assert status(comparison) == "running"
    site.server.kill()
