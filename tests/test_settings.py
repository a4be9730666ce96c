"""Slips in setting a site up."""

import pytest

from ews_project.environment import switch


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EWS_SECRET_KEY", "hunter2"),
        ("EWS_REQUIRE_TWO_FACTOR", "required"),
        ("EWS_HTTPS", "enabled"),
        ("EWS_IDLE_MINUTES", "30min"),
        ("EWS_JOB_LOST_SECONDS", "0"),
        ("EWS_LOG_LEVEL", "verbose"),
        ("DATABASE_URL", "ews:hunter2@localhost/ews"),
        ("REDIS_URL", "localhost:6379"),
        ("EWS_EMAIL_URL", "mail.example.org"),
    ],
)
def test_a_slip_in_a_variable_stops_the_start_and_names_it(site, name, value):
    site.environment[name] = value
    done = site.run("check", check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert name in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize(("value", "is_on"), [("True", True), ("on", True), ("", False)])
def test_a_switch_takes_the_usual_words(monkeypatch, value, is_on):
    monkeypatch.setenv("EWS_HTTPS", value)
    assert switch("EWS_HTTPS") is is_on


def test_the_deployment_check_asks_several_servers_for_a_shared_key(site, redis):
    site.environment["REDIS_URL"] = redis
    assert "the same EWS_SECRET_KEY" in site.run("check", "--deploy").stderr


@pytest.mark.parametrize(
    ("djangos", "ours"), [("changepassword", "reset_user"), ("createsuperuser", "add_user")]
)
def test_no_command_changes_an_account_past_the_audit_trail(site, djangos, ours):
    done = site.run(djangos, check=False)
    assert (done.returncode, done.stderr.split()[:3]) == (1, ["Use", "`ews", ours])
