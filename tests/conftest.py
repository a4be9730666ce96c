import pytest
from django.db.backends.sqlite3.base import DatabaseOperations
from django.test import Client
from hypothesis import settings
from rest_framework.test import APIClient

from core.models import Token, User
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.models import Cohort
from rules.editing import write_rule_set
from tests.cohorts import ward_files

pytest_plugins = ["tests.servers", "tests.world"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--screenshots", metavar="FOLDER", help="save the manual's pictures there")
    parser.addoption("--examples", type=int, default=6, help="that Schemathesis makes for a call")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session", autouse=True)
def flush_passes_the_audit_trails_guard():
    """Django empties SQLite's tables with DELETE, and then has the guard put back."""
    flush = DatabaseOperations.sql_flush
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            DatabaseOperations,
            "sql_flush",
            lambda *given, **more: ["DROP TRIGGER audit_no_delete", *flush(*given, **more)],
        )
        yield


@pytest.fixture
def cohort(db):
    import_files(by=OPERATOR, name="ward", files=ward_files())
    return Cohort.objects.get(name="ward")


@pytest.fixture
def study(cohort):
    return create_study(by=OPERATOR, cohort=cohort, holdout=0.25)


@pytest.fixture
def member(cohort):
    """`member("reviewer")` is the cohort's user of that role; give a name for a second one."""

    def make(role, name=None):
        user, _ = User.objects.get_or_create(username=name or role, role=role)
        cohort.members.add(user)
        return user

    return make


@pytest.fixture
def reviewer(member):
    return member("reviewer")


@pytest.fixture
def draft(study, reviewer):
    rules = "if temperature >= 38 then call\nif pain >= 60 then visit"
    return write_rule_set(by=reviewer, study=study, rules=rules)


@pytest.fixture
def api():
    """`api(user)` calls the API with that user's token."""

    def client_of(user):
        client = APIClient(headers={"Authorization": f"Bearer {Token.issue(user)}"})
        client.default_format = "json"
        return client

    return client_of


@pytest.fixture
def pages():
    """`pages(user)` requests pages, signed in as that user."""

    def client_of(user):
        client = Client()
        client.force_login(user)
        return client

    return client_of
