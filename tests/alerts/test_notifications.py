import pytest

from alerts import notifications
from alerts.configuring import add_target
from alerts.deadlines import sweep_deadlines
from alerts.health import STALLED, Loop, beat, troubles
from alerts.models import Notification
from alerts.notifications import deliver_due, signature
from core.rights import OPERATOR

TARGETS = "/api/v1/cohorts/ward/targets/"


@pytest.fixture
def webhook(ward, hook):
    return add_target(by=OPERATOR, cohort=ward.cohort, address=hook.url)


def test_the_signature_is_that_of_the_standard_webhooks_test_vector():
    signed = signature(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "1614265330",
        b'{"test": 2432232314}',
    )
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_mail_and_webhook_carry_a_link_and_nothing_else(ward, notified, webhook, hook, mailoutbox):
    ward.report(temperature=39.1)
    assert (hook.calls, mailoutbox) == ([], [])
    deliver_due()
    deliver_due()
    [call], [mail] = hook.calls, mailoutbox
    link = f"http://localhost:8000/alerts/{ward.alert.pk}/"
    assert (mail.to, mail.subject) == (
        ["ward@example.org"],
        "Early warning: a new alert is waiting",
    )
    assert mail.body == f"A new alert is waiting. Sign in to see it:\n\n{link}\n"
    assert call.body.decode() == (
        f'{{"id": "{call.headers["webhook-id"]}", "occasion": "opened", '
        f'"at": "2025-03-10T12:01:00+00:00", "alert": {ward.alert.pk}, "url": "{link}"}}'
    )
    assert call.path == "/hook?ward=1"
    assert call.headers["webhook-signature"] == signature(
        webhook.secret, call.id, call.headers["webhook-timestamp"], call.body
    )


@pytest.mark.parametrize("status", [302, 307, 500])
def test_a_failing_webhook_is_retried_with_the_same_id_and_holds_up_no_mail(
    ward, webhook, notified, hook, mailoutbox, status
):
    hook.status = status
    ward.report(temperature=39)
    deliver_due()
    deliver_due()
    assert (len(hook.calls), len(mailoutbox)) == (1, 1)
    assert str(status) in webhook.notifications.get().error
    ward.clock.wait(minutes=5)
    assert "1 notification could not be delivered so far." in troubles(ward.nurse)
    hook.status = 200
    deliver_due()
    ward.clock.wait(hours=1)
    deliver_due()
    assert [(call.path, call.id) for call in hook.calls] == [("/hook?ward=1", hook.calls[0].id)] * 2
    assert not any("delivered" in trouble for trouble in troubles(ward.nurse))


def test_two_senders_that_saw_the_same_notification_send_it_once(ward, webhook, hook):
    ward.report(temperature=39)
    for seen in [Notification.objects.get(), Notification.objects.get()]:
        notifications._deliver(webhook, seen)
    assert len(hook.calls) == 1


def test_a_target_hears_only_of_what_it_asked_for_and_of_all_that_is_overdue(ward, webhook, hook):
    backup = add_target(by=OPERATOR, cohort=ward.cohort, address=f"{hook.url}2", only_overdue=True)
    ward.report("P01", pain=45)
    ward.report("P02", temperature=39)
    ward.clock.wait(days=4)
    sweep_deadlines()
    heard = [
        sorted(target.notifications.values_list("alert__patient__code", "occasion"))
        for target in (webhook, backup)
    ]
    assert heard == [
        [("P01", "overdue"), ("P02", "opened"), ("P02", "overdue")],
        [("P01", "overdue"), ("P02", "overdue")],
    ]


def test_only_an_admin_sets_targets_and_sees_a_secret_once(member, api, hook):
    for role in ("reviewer", "scientist", "nurse", "device"):
        assert api(member(role)).post(TARGETS, {"address": hook.url}).status_code == 403
        assert api(member(role)).get("/api/v1/targets/").status_code == 403
    admin = api(member("admin"))
    added = admin.post(TARGETS, {"address": hook.url}).json()
    assert added.pop("secret").startswith("whsec_")
    assert admin.get("/api/v1/targets/").json()["results"] == [added]
    assert "notified already" in admin.post(TARGETS, {"address": hook.url}).json()["detail"]
    path = f"/api/v1/targets/{added['id']}/"
    admin.post(f"{path}trial/")
    deliver_due()
    assert admin.get(f"{path}notifications/").json()["results"][0]["delivered_at"]
    assert [call.occasion for call in hook.calls] == ["trial"]
    assert admin.delete(path).status_code == 204


def test_a_bad_address_or_a_missing_mail_server_is_refused(member, api, hook):
    admin = api(member("admin"))
    for address in [
        hook.url.replace("http", "ftp"),
        hook.url.replace("//", "//user:secret@"),
        f"{hook.url}\r\nX-More: 1",
        "http://",
        "http://127.0.0.1:port/",
        "a@example.org\nBcc: b@example.org",
    ]:
        assert "Give one email" in admin.post(TARGETS, {"address": address}).json()["detail"]
    assert "EWS_EMAIL_URL" in admin.post(TARGETS, {"address": "a@example.org"}).json()["detail"]


def test_a_stalled_loop_shows_on_every_page(unwatched, pages, api):
    nurse = pages(unwatched.nurse)
    sweep_deadlines()
    deliver_due()
    for loop in set(Loop) - {Loop.DEADLINES, Loop.NOTIFICATIONS}:
        beat(loop)
    assert "Tell an admin" not in nurse.get("/alerts/").text
    unwatched.clock.wait(seconds=61)
    deliver_due()
    beat(Loop.LEARNING)
    idle = "No worker is running for imports or analyses, so these wait. Alerts do not."
    stalled = [STALLED[Loop.DEADLINES], STALLED[Loop.BEAT], idle]
    assert api(unwatched.nurse).get("/api/v1/alerts/health/").json() == {"troubles": stalled}
    for path in ("/alerts/", "/alerts/pulse/", "/cohorts/ward/patients/"):
        assert " ".join(stalled) in nurse.get(path).text


def test_one_failing_patient_does_not_jam_the_sweep_and_shows(ward, notified):
    ward.report("P01", temperature=40.5)
    ward.alert.findings.all().delete()
    ward.report("P02", temperature=39)
    ward.clock.wait(days=1)
    sweep_deadlines()
    assert notified() == ["opened", "opened", "overdue"]
    assert STALLED[Loop.DEADLINES] in troubles(ward.nurse)
