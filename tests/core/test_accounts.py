import base64
import hmac
import re
import time
from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.accounts import idling, throttling, tokens, two_factor
from core.models import AuditRecord, Token, User
from patients.models import Cohort

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse battery"
POLL = {"HX-Request": "true"}
# The key of RFC 6238's examples.
KEY = b"12345678901234567890"


@pytest.fixture
def cohort():
    return Cohort.objects.create(name="ward")


@pytest.fixture
def person(member):
    def make(role, name):
        user = member(role, name)
        user.set_password(PASSWORD)
        user.save()
        return user

    return make


@pytest.fixture
def kim(person):
    return person("nurse", "kim")


@pytest.fixture
def console(pages, member):
    return pages(member("admin"))


def code_of(key, steps_ahead=0, now=None):
    """RFC 6238, as an authenticator app has it."""
    step = int(now or time.time()) // 30 + steps_ahead
    digest = hmac.digest(key, step.to_bytes(8), "sha1")
    start = digest[-1] & 15
    return f"{(int.from_bytes(digest[start : start + 4]) & 0x7FFFFFFF) % 10**6:06}"


def with_second_factor(user):
    return two_factor.turn_on(by=user, key=KEY.hex(), code=code_of(KEY))


def sign_in(client=None, name="kim", password=PASSWORD, code="", **options):
    """302 is in, 200 is wrong, and 429 is locked."""
    sent = {"username": name, "password": password, "code": code}
    return (client or Client()).post("/sign-in/", sent, **options).status_code


def is_in(client):
    return client.get("/api/v1/tokens/").status_code == 200


def actions():
    return list(AuditRecord.objects.order_by("pk").values_list("action", flat=True))


def ews(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_five_mistakes_lock_that_name_alone_and_for_five_minutes(kim, person):
    person("nurse", "lee")
    assert [sign_in(password="wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert sign_in(name="lee") == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=4))
    assert [sign_in(), sign_in(password="wrong")] == [429, 429]
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=1))
    assert sign_in() == 302
    assert actions() == [*["failed to sign in as"] * 5, "was locked out as", *["signed in as"] * 2]


def test_another_address_or_browser_name_gives_no_more_guesses(kim):
    for number in range(5):
        headers = {"X-Forwarded-For": f"192.0.2.{number}", "User-Agent": str(number)}
        sign_in(password="wrong", headers=headers, REMOTE_ADDR=f"192.0.2.{number}")
    assert sign_in() == 429


def test_guesses_from_elsewhere_do_not_lock_a_nurse_out_of_her_own_computer(kim, person):
    person("nurse", "lee")
    ward, elsewhere = Client(), Client()
    assert [sign_in(ward), sign_in(ward, "lee"), sign_in(elsewhere, "lee")] == [302] * 3
    for name in ["kim", "known kim"] * 5:
        sign_in(elsewhere, name, "wrong")
    assert [sign_in(elsewhere), sign_in(ward), sign_in(elsewhere)] == [429, 302, 429]
    assert [sign_in(ward, password="wrong") for _ in range(5)][-1] == 429


def test_an_unknown_name_is_treated_alike_and_stays_out_of_the_audit_trail():
    assert [sign_in(name="my-password") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert [sign_in(name="a\0b"), sign_in(name="a" * 9999), sign_in(name="")] == [200] * 3
    assert actions() == []


def test_the_audit_trail_has_the_address_that_the_proxy_saw(kim, settings):
    headers = {"X-Forwarded-For": "198.51.100.1, 192.0.2.7"}
    sign_in(headers=headers)
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    sign_in(headers=headers)
    assert [each.details["address"] for each in AuditRecord.objects.all()] == [
        "192.0.2.7",
        "127.0.0.1",
    ]


def test_an_admin_sees_who_is_locked_out_and_unlocks_them(kim, console):
    assert "No account, token or job needs an admin." in console.get("/").text
    for _ in range(5):
        sign_in(password="wrong")
    home = console.get("/").text
    assert "1 thing needs an admin." in home
    link = re.search('kim is locked out. <a href="([^"]+)"', home)[1]
    assert list(console.get(link).context["cl"].result_list) == [kim]
    console.post(link, {"action": "unlock", "_selected_action": kim.pk})
    assert sign_in() == 302
    assert "unlocked" in actions()


def test_only_an_admin_of_all_a_users_cohorts_changes_their_access(kim, member):
    Token.issue(kim)
    Cohort.objects.create(name="other").members.add(kim)
    for by in (member("admin"), member("reviewer")):
        for write in (throttling.unlock, two_factor.turn_off, tokens.issue_token):
            with pytest.raises(PermissionDenied):
                write(by=by, user=kim)
        with pytest.raises(PermissionDenied):
            tokens.revoke_token(by=by, token=kim.tokens.get())


@pytest.fixture
def wait(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(idling, "time", lambda: now[0])
    return lambda minutes: now.append(now.pop() + 60 * minutes)


@pytest.mark.parametrize("path", ["/alerts/", "/admin/", "/api/v1/alerts/"])
def test_polls_do_not_keep_a_session_alive(wait, console, path):
    for _ in range(2):
        wait(14.5)
        for poll in ("/alerts/pulse/", "/alerts/", "/session/"):
            assert console.get(poll, headers=POLL).status_code == 200
    assert console.get("/session/", headers=POLL).json()["seconds"] == pytest.approx(60)
    wait(1.1)
    assert console.get(path).status_code in (302, 401)
    assert console.get("/alerts/pulse/", headers=POLL).status_code == 401
    assert console.post("/session/").json() == {"user": None, "seconds": 0}
    assert actions() == ["signed in as", "timed out as"]


def test_pages_and_key_presses_keep_it_alive(wait, console):
    for step in (console.get, console.post):
        wait(29)
        step("/session/")
    wait(29)
    assert is_in(console)


def test_a_run_of_requests_writes_nothing(wait, console, api, kim):
    script = api(kim)
    assert is_in(script)
    wait(0.9)
    with CaptureQueriesContext(connection) as queries:
        assert is_in(script)
        assert is_in(console)
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_the_tests_own_codes_agree_with_the_rfc():
    assert [code_of(KEY, now=now) for now in (59, 1111111109)] == ["287082", "081804"]


def test_setting_up_takes_the_password_and_a_code_and_ends_other_sessions(kim, pages):
    here, elsewhere, path = pages(kim), pages(kim), "/account/two-factor/"
    page = here.get(path)
    assert 'src="data:image/svg+xml' in page.text
    code = code_of(base64.b32decode(page.context["key"]))
    assert "password is wrong" in here.post(path, {"password": "wrong", "new_code": code}).text
    assert "not the app" in here.post(path, {"password": PASSWORD, "new_code": "x"}).text
    assert sign_in() == 302
    done = here.post(path, {"password": PASSWORD, "new_code": code})
    assert len(set(done.context["codes"])) == 10
    assert (is_in(here), is_in(elsewhere), sign_in()) == (True, False, 200)


def test_each_code_works_once_and_only_with_the_password(kim):
    recovery = with_second_factor(kim)[0]
    for code in (code_of(KEY, 1), f" {recovery.upper()}"):
        tries = [sign_in(password="wrong", code=code), sign_in(code=code), sign_in(code=code)]
        assert tries == [200, 302, 200]
    assert two_factor.recovery_codes_left(kim) == 9
    assert "used a recovery code of" in actions()


def test_wrong_codes_lock_like_wrong_passwords_and_are_not_stored(kim):
    recovery = with_second_factor(kim)[0]
    sign_in(password="wrong", code=recovery)
    assert [sign_in(code=code_of(KEY, 9)) for _ in range(4)] == [200, 200, 200, 429]
    assert sign_in(code=code_of(KEY, 1)) == 429
    stored = str([*AccessAttempt.objects.values(), *AuditRecord.objects.values()])
    assert not re.search(f"{recovery}|horse", stored)


def test_the_console_and_the_api_take_no_password_without_the_code(person):
    with_second_factor(person("admin", "kim"))
    client = Client()
    client.post("/admin/login/", {"username": "kim", "password": PASSWORD})
    basic = base64.b64encode(f"kim:{PASSWORD}".encode()).decode()
    assert not is_in(client)
    assert not is_in(Client(headers={"Authorization": f"Basic {basic}"}))


def test_turning_it_off_takes_proof_and_is_refused_where_it_is_required(kim, pages, settings):
    proof = {"password": PASSWORD, "code": with_second_factor(kim)[0]}
    client, path = pages(kim), "/account/two-factor/off/"
    assert client.post(path, proof | {"code": "wrong"}).status_code == 200
    settings.REQUIRE_TWO_FACTOR = True
    assert client.post(path, proof).status_code == 400
    assert is_in(client)
    settings.REQUIRE_TWO_FACTOR = False
    assert client.post(path, proof).status_code == 302
    assert (is_in(client), sign_in()) == (True, 302)


def test_a_failed_change_of_phone_keeps_the_old_one(kim, pages):
    first, second, *_ = with_second_factor(kim)
    sent = {"password": PASSWORD, "code": first, "new_code": "x"}
    assert "not the app" in pages(kim).post("/account/two-factor/", sent).text
    assert [sign_in(code=second), sign_in(code=code_of(KEY, 1))] == [302, 302]


def test_an_admin_removes_a_lost_second_factor(kim, pages, console):
    with_second_factor(kim)
    phone = pages(kim)
    console.post("/admin/core/user/", {"action": "reset_two_factor", "_selected_action": kim.pk})
    assert (is_in(phone), sign_in()) == (False, 302)
    assert AuditRecord.objects.get(action="removed two-factor sign-in of").author == "admin"


def test_the_command_lets_the_only_admin_back_in(person):
    with_second_factor(person("admin", "kim"))
    for _ in range(5):
        sign_in()
    assert (
        sign_in(password=ews("reset_user", "kim", "--password", "--two-factor").split()[-1]) == 302
    )
    with pytest.raises(CommandError, match="The nearest is “kim”"):
        ews("reset_user", "kin")


def test_a_change_of_password_is_throttled_and_ends_other_sessions(kim, pages):
    here, elsewhere, path = pages(kim), pages(kim), "/account/password/"
    new = {"new_password1": "another long one", "new_password2": "another long one"}
    assert here.post(path, {"password": PASSWORD, **new}).status_code == 302
    assert (is_in(here), is_in(elsewhere)) == (True, False)
    assert sign_in(password="another long one") == 302
    assert [here.post(path, {"password": "x", **new}).status_code for _ in range(5)][-1] == 429
    assert "another" not in str(AccessAttempt.objects.values())
    assert "changed the password of" in actions()


def test_a_token_is_stored_only_as_a_hash_and_ends_with_its_user(kim, console):
    page = console.post("/admin/core/token/add/", {"user": kim.pk})
    secret = page.context["secret"]
    stored = [*Token.objects.values(), *AuditRecord.objects.values()]
    assert secret not in str([*stored, *(each.get_decoded() for each in Session.objects.all())])
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert is_in(script)
    User.objects.update(is_active=False)
    assert not is_in(script)


@pytest.mark.parametrize(
    ("options", "days"),
    [("--role=device", 365), ("--role=scientist", 90), ("--role=device --token-days=7", 7)],
)
def test_a_token_expires(options, days):
    secret = ews("add_user", "app", "--token", *options.split()).splitlines()[-1]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    Token.objects.update(expires_at=F("expires_at") - timedelta(days=days, minutes=-1))
    assert is_in(script)
    Token.objects.update(expires_at=F("expires_at") - timedelta(minutes=1))
    answer = script.get("/api/v1/tokens/")
    assert (answer.status_code, answer.json()["detail"][:17]) == (401, "The token expired")


@pytest.mark.parametrize("days", [0, -1, 731, 10**12])
def test_a_token_for_ever_is_refused(days):
    with pytest.raises(CommandError, match="from 1 to 730 days"):
        ews("add_user", "app", "--role=device", f"--token-days={days}")
    assert not User.objects.exists()


def test_admins_then_nurses_are_warned_of_a_devices_token_until_it_is_revoked(
    kim, pages, console, member
):
    Token.issue(member("device", "diary-app"))
    stranger = User.objects.create(username="stranger", role="admin")
    screens = [(console, "/"), (pages(kim), "/alerts/"), (pages(stranger), "/")]

    def warned(days_left):
        Token.objects.update(expires_at=timezone.now() + timedelta(days=days_left))
        return ["A token of diary-app" in client.get(path).text for client, path in screens]

    assert warned(61) == [False, False, False]
    assert warned(59) == warned(15) == [True, False, False]
    assert warned(13) == warned(-99) == [True, True, False]
    assert "raise no alert" in console.get("/api/v1/alerts/health/").json()["troubles"][-1]
    console.post(
        "/admin/core/token/", {"action": "revoke", "_selected_action": Token.objects.get().pk}
    )
    assert warned(0) == [False, False, False]


def test_users_see_the_last_use_of_their_tokens_and_revoke_them(kim, pages, api):
    first, second, page = api(kim), api(kim), pages(kim)
    assert page.get("/account/").text.count("Never") == 2
    used, unused = first.get("/api/v1/tokens/").json()["results"]
    assert (used["is_this_one"], unused["is_this_one"], unused["used_at"]) == (True, False, None)
    assert page.get("/account/").text.count("Never") == 1
    first.delete(f"/api/v1/tokens/{unused['id']}/")
    assert (is_in(first), is_in(second)) == (True, False)
    page.post(f"/tokens/{used['id']}/revoke/")
    assert not is_in(first)
    assert actions().count("revoked a token of") == 2


def test_a_deactivated_user_gets_no_token(kim):
    User.objects.update(is_active=False)
    with pytest.raises(CommandError, match="deactivated"):
        ews("add_user", "kim", "--role=nurse", "--token")


def test_add_user_says_in_which_cohorts_the_role_holds(kim, api):
    assert ews("add_user", "kim", "--role=reviewer") == "kim has the role reviewer in ward.\n"
    assert "no cohort yet" in ews("add_user", "app", "--role=device")
    answer = api(User.objects.get(username="app")).post("/api/v1/cohorts/ward/entries/", [])
    assert answer.json() == {"detail": "This does not exist, or is not in your cohorts."}
