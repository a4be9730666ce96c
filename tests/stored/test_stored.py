"""What users stored with an earlier version opens whole. Each folder here is such a sample."""

import gzip
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.servers import Site, new_database

SAMPLES = sorted(file.parent for file in Path(__file__).parent.glob("*/expected.json"))
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda folder: folder.name)


def check(site, sample):
    code = f"from tests.stored.keeping import check; check({sample.name!r})"
    site.run("shell", "--no-imports", "--command", code)


def records(file, columns):
    with closing(sqlite3.connect(file)) as database:
        return {
            table: Counter(database.execute(f"SELECT {names} FROM {table}"))
            for table, names in columns.items()
        }


def test_there_is_a_sample():
    assert SAMPLES


@each_sample
def test_a_stored_database_migrates_and_opens_whole(site, sample):
    """A migration that moves or rewrites values must say here where they went."""
    (file := site.folder / "data" / "ews.sqlite3").parent.mkdir()
    file.write_bytes(gzip.decompress((sample / "ews.sqlite3.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as database:
        columns = dict(
            database.execute(
                """SELECT t.name, group_concat('`' || c.name || '`')
                FROM sqlite_schema t, pragma_table_info(t.name) c
                WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' GROUP BY t.name"""
            )
        )
    before = records(file, columns)
    assert before["patients_reading"].total() > 3600
    site.run("add_user", "newcomer", "--role", "nurse")  # Any command migrates.
    after = records(file, columns)
    assert [table for table in before if before[table] - after[table]] == []
    check(site, sample)


@each_sample
def test_a_stored_backup_restores_to_postgresql_and_opens_whole(postgres, tmp_path, sample):
    with Site(tmp_path, DATABASE_URL=new_database(postgres)) as site:
        site.run("restore", sample / "backup")
        check(site, sample)
