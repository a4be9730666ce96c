"""Real servers and workers, at once and killed, on SQLite and on PostgreSQL with Redis."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.client import HTTPException

import psycopg
import pytest

from tests.alerts.sites import alerts, lines, open_ward, post
from tests.servers import wait_for


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.result() for each in [pool.submit(*call) for call in calls]]


def add_hook(site, hook):
    status, target = site.call(site.tokens["admin"], "cohorts/ward/targets/", {"address": hook.url})
    assert status == 201
    return lambda: site.call(site.tokens["admin"], f"targets/{target['id']}/notifications/")[1]


@pytest.mark.parametrize("kind", ["site", "hospital"])
def test_races_and_a_killed_server_lose_nothing_and_double_nothing(request, kind, hook):
    site = open_ward(request.getfixturevalue(kind))
    notifications = add_hook(site, hook)

    raced = ["P00", "P01", "P02", "new"]
    for code in raced:
        fever = lines(code, temperature=39)
        at_once(*((post, site, sent) for sent in (fever, fever, lines(code, temperature=38.2))))
    assert sorted(alert["patient"] for alert in alerts(site)) == raced
    for alert in alerts(site):
        path = f"alerts/{alert['id']}/claim/"
        claims = at_once(*((site.call, site.tokens[who], path, {}) for who in ("nurse", "other")))
        assert sorted(status for status, _ in claims) == [200, 409]
    crossed = [line for n in range(10, 20) for line in lines(f"P{n}", pain=5)]
    answers = at_once((post, site, crossed), (post, site, crossed[::-1]))
    assert [answer["accepted"] for answer in answers] == [10, 10]

    # As an app does: send each entry until it is acknowledged, and then never again.
    waiting = {f"P{n}": lines(f"P{n}", temperature=39, pain=7) for n in range(10, 40)}
    expected, draw = sorted([*raced, *waiting]), random.Random(0)

    def send(code):
        try:
            assert post(site, waiting[code])["consequence"] == "call"
        except (OSError, HTTPException, ValueError):
            return
        del waiting[code]

    for _ in range(2):
        before = len(waiting)
        with ThreadPoolExecutor(3) as pool:
            sending = pool.map(send, list(waiting))
            wait_for(lambda before=before: len(waiting) < before - 2)
            time.sleep(draw.random() / 50)
            site.server.kill()
            list(sending)
        site.serve()
    assert waiting
    for code in list(waiting):
        send(code)

    stored = alerts(site)
    assert sorted(alert["patient"] for alert in stored) == expected
    for alert in stored:
        readings = site.call(site.tokens["nurse"], f"alerts/{alert['id']}/")[1]["trend"]
        assert len(readings) == (2 if alert["patient"] in raced else 1)
    assert notifications()["count"] == len(expected)
    # Each kill can leave one notification to wait out its lease, which the last test covers.
    wait_for(lambda: len({call.alert for call in hook.calls}) >= len(expected) - 2)
    heard = {(call.alert, call.id) for call in hook.calls}
    assert len(heard) == len(dict(heard))


def test_a_notification_does_not_wait_for_the_embedded_worker(site, hook):
    open_ward(site)
    add_hook(site, hook)
    site.run("simulate", site.folder / "large")
    site.run("import_cohort", "large", site.folder / "large")
    _, scientist = site.add_user("scientist", "scientist", "large")
    study = site.call(scientist, "studies/", {"cohort": "large"})[1]["id"]
    jobs = [site.call(scientist, f"studies/{study}/learn/", {})[1]["id"] for _ in range(5)]
    post(site, lines("P00", temperature=39))
    wait_for(lambda: hook.calls)
    assert site.call(scientist, f"jobs/{jobs[-1]}/")[1]["status"] == "queued"
    site.server.kill()


def test_a_deadline_escalates_once_and_on_time_across_restarts(hospital, hook):
    site = open_ward(hospital)
    notifications = add_hook(site, hook)
    troubles = site.call(site.tokens["nurse"], "alerts/health/")[1]["troubles"]
    assert [trouble[:20] for trouble in troubles] == [
        "The beat service is ",
        "No worker is running",
    ]
    post(site, lines("P00", temperature=39))
    wait_for(lambda: notifications()["results"][0]["delivered_at"])
    [alert] = alerts(site)
    opened, due = (datetime.fromisoformat(alert[key]) for key in ("opened_at", "due_at"))
    assert due - opened == timedelta(hours=8)
    site.server.kill()

    with psycopg.connect(site.environment["DATABASE_URL"], autocommit=True) as database:
        site.start("beat")
        notifier, _ = site.start("notifier")
        wait_for(lambda: database.execute("SELECT FROM alerts_pulse WHERE name = 'beat'").rowcount)
        # Eight hours pass, all but two seconds.
        hook.answering.clear()
        due = datetime.now(UTC) + timedelta(seconds=2)
        database.execute("UPDATE alerts_finding SET due_at = %s", [due])
        database.execute("UPDATE alerts_alert SET due_at = %s, escalate_at = %s", [due, due])
        wait_for(lambda: len(hook.calls) == 2)
        assert datetime.fromisoformat(hook.calls[1].at) >= due
        # The notifier dies while it waits for the webhook's answer, and its lease runs out.
        notifier.kill()
        notifier.wait()
        hook.answering.set()
        database.execute("UPDATE alerts_notification SET send_at = now() WHERE send_at > now()")

    site.serve()
    wait_for(lambda: all(each["delivered_at"] for each in notifications()["results"]))
    assert [call.occasion for call in hook.calls] == ["opened", "overdue", "overdue"]
    assert hook.calls[1].id == hook.calls[2].id
    activities = site.call(site.tokens["nurse"], f"alerts/{alert['id']}/")[1]["activities"]
    assert [each["what"][:9] for each in activities] == ["Opened: c", "Escalated"]
