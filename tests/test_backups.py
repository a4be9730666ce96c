"""Backing up, restoring and moving between SQLite and PostgreSQL, by the manual's commands."""

import gzip
import io
import json
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest
from django.core.management import CommandError, call_command

from core.backups.restoring import restore
from core.errors import Refusal
from core.models import AuditRecord
from patients.models import Cohort
from tests.alerts.sites import lines
from tests.records import ERASED_ID
from tests.servers import Site, new_database, wait_for


def call(site, function):
    code = f"from tests.records import {function}; {function}()"
    return json.loads(site.run("shell", "--no-imports", "--command", code).stdout)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("original"), EWS_EMAIL_URL="dummymail://") as site:
        site.run("migrate", "--skip-checks")
        site.made = call(site, "make_every_kind")
        site.contents = call(site, "describe")
        site.run("backup", site.folder / "backup")
        site.backup = (site.folder / "backup").read_bytes()
        yield site


def edited(backup, change):
    text = gzip.decompress(backup).decode()
    assert change(text) != text
    return gzip.compress(change(text).encode(), 1)


def test_every_record_survives_a_move_to_postgresql_and_a_restore(original, postgres, tmp_path):
    assert all(rows for rows, _ in original.contents.values())
    assert (original.folder / "backup").stat().st_mode & 0o077 == 0
    with (
        Site(tmp_path, DATABASE_URL=new_database(postgres)) as moved,
        Site(tmp_path, EWS_DATA_DIR=str(tmp_path / "back")) as back,
    ):
        moved.run("migrate", "--skip-checks")  # As if the stack had been started once.
        writing = [*original.command, "backup", "-"]
        with subprocess.Popen(writing, env=original.environment, stdout=subprocess.PIPE) as pipe:
            reading = [*moved.command, "restore", "-"]
            subprocess.run(reading, env=moved.environment, stdin=pipe.stdout, check=True)
        assert call(moved, "describe") == original.contents

        # A patient who arrives during the backup is in none of its tables.
        with psycopg.connect(moved.environment["DATABASE_URL"]) as database:
            database.execute("LOCK TABLE patients_patient")
            backup, _ = moved.start("backup", tmp_path / "backup")
            wait_for(lambda: database.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
            database.execute(
                "INSERT INTO patients_patient (id, code, cohort_id, source_id) "
                "SELECT -1, 'late', cohort_id, source_id FROM patients_patient LIMIT 1"
            )
        assert backup.wait() == 0
        back.run("restore", tmp_path / "backup")
        assert call(back, "describe") == original.contents

        device, token, figures = original.made["device"], original.made["scientist"], []
        for site in (moved, back):
            site.serve()
            answer = site.call(device, "cohorts/ward/entries/", lines("new", temperature=39))[1]
            assert answer["consequence"] == "call"
            newest = site.call(token, "patients/?cohort=ward")[1]["results"]
            assert max(each["id"] for each in newest) > ERASED_ID
            figures.append(site.call(token, f"rule-sets/{original.made['rule_set']}/")[1])
        assert figures[0]["development"] == figures[1]["development"]
        assert figures[0]["development"]["events"] > 0


def test_an_older_backup_is_migrated_after_it_is_read(original, site):
    def before_sessions(text):
        found = text.replace(',["sessions","0001_initial"]', "").splitlines(keepends=True)
        at = next(n for n, line in enumerate(found) if '"table":"django_session"' in line)
        last = json.dumps({"records": json.loads(found[-1])["records"] - 1})
        return "".join([*found[:at], *found[at + 2 : -1], last])

    (file := site.folder / "older").write_bytes(edited(original.backup, before_sessions))
    site.run("restore", file)
    with closing(sqlite3.connect(site.folder / "data" / "ews.sqlite3")) as database:
        assert database.execute("SELECT * FROM django_session").fetchall() == []
        assert database.execute("SELECT count(*) FROM alerts_alert").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a backup"),
        (lambda data: b"patient,time\n", "not a backup"),
        (lambda data: data[:-4], "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:9000] + b"\0\0\0" + data[9003:], "damaged"),
        (lambda data: edited(data, lambda text: text[: text.rindex('{"table"')]), "cut short"),
        (
            lambda data: edited(data, lambda text: text.replace("0001_", "9001_", 1)),
            "newer version",
        ),
    ],
)
def test_a_spoiled_backup_restores_nothing(original, db, spoil, cause):
    with pytest.raises(Refusal, match=cause):
        restore(io.BytesIO(spoil(original.backup)))
    assert not Cohort.objects.exists()


def test_neither_data_nor_a_backup_is_overwritten(original, cohort):
    file = str(original.folder / "backup")
    with pytest.raises(CommandError, match="holds users, cohorts"):
        call_command("restore", file)
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", file)


def test_an_audit_trail_alone_is_named_as_what_stands_in_the_way(original, db):
    AuditRecord.objects.create(action="backed up", target="the database")
    with pytest.raises(Refusal, match="or an audit trail"):
        restore(io.BytesIO(original.backup))
