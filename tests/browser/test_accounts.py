"""Timing out, the second factor, and the admin's pages under the content security policy."""

import base64
import re

import pytest
from playwright.sync_api import expect

from tests.alerts.sites import lines, open_ward, post
from tests.browser.steps import (
    TABLET,
    assert_usable,
    give_password,
    sign_in,
    violations_of_policy,
)
from tests.core.test_accounts import code_of
from tests.servers import Site, wait_for

NO_ALERTS = "Signed out. This screen shows no alerts."
AGE_SESSIONS = """
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
for key in Session.objects.values_list("pk", flat=True):
    session = SessionStore(key)
    session["active_at"] = session.get("active_at", 0) - {seconds}
    session.save()
"""


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("ward")) as site:
        post(open_ward(site), lines("P30", temperature=38.6))
        yield site


@pytest.fixture
def as_user(browser, ward):
    pages = []

    def open_page(name):
        pages.append(page := sign_in(browser, ward, name, ward.passwords[name]))
        page.clock.install()
        page.reload()
        return page

    yield open_page
    for page in pages:
        page.context.close()


def idle(ward, page, minutes):
    """Moves the server's and the browser's clock."""
    ward.run("shell", "--no-imports", "--command", AGE_SESSIONS.format(seconds=60 * minutes))
    page.clock.fast_forward(60_000 * minutes)


def test_an_idle_worklist_warns_then_drops_its_patients_and_says_so(ward, as_user):
    page = as_user("nurse")
    idle(ward, page, 29)
    page.get_by_role("button", name="Stay signed in").click()
    expect(page.get_by_text("You are about to be signed out")).to_be_hidden()
    assert (
        page.evaluate("fetch('/session/', {headers: {'HX-Request': 1}}).then(a => a.json())")[
            "seconds"
        ]
        > 1700
    )
    assert "P30" in page.content()

    idle(ward, page, 31)
    page.wait_for_url("**/sign-in/?ended&*")
    expect(page.get_by_role("heading", level=1)).to_have_text(NO_ALERTS)
    assert "P30" not in page.content()
    assert "no alerts shown" in page.title()
    assert_usable(page)
    give_password(page, "nurse", ward.passwords["nurse"])
    expect(page.get_by_role("heading", level=1)).to_have_text("1 patient needs attention.")


def test_a_typed_note_is_hidden_even_offline_and_is_saved_after_signing_in(ward, as_user):
    page = as_user("nurse")
    page.get_by_role("link", name="Call patient P30").click()
    with page.expect_response("**/session/"):
        page.get_by_label("Note").press_sequentially("Rang twice.")
        page.clock.fast_forward(61_000)
    page.context.set_offline(True)
    idle(ward, page, 31)
    expect(page.get_by_role("heading", level=1)).to_have_text(NO_ALERTS)
    assert "P30" not in page.locator("body").inner_text() + page.title()
    page.context.set_offline(False)

    tab = page.context.new_page()
    tab.goto("/")
    give_password(tab, "nurse", ward.passwords["nurse"])
    page.get_by_role("button", name=re.compile("note", re.IGNORECASE)).click()
    expect(page.get_by_role("listitem").filter(has_text="Rang twice.")).to_be_visible()


def test_an_unsaved_edit_outlasts_the_time_out_and_another_users_visit(ward, as_user):
    token = ward.tokens["reviewer"]
    draft = ward.call(token, "studies/1/rule-sets/", {"rules": "if pain >= 60 then call"})[1]["id"]
    page = as_user("reviewer")
    page.goto(f"/rule-sets/{draft}/")
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("Threshold", exact=True).fill("47")
    expect(page.locator("#outcome")).to_contain_text("47")
    idle(ward, page, 31)
    expect(page.get_by_role("heading", level=1)).to_have_text(NO_ALERTS)
    assert_usable(page)

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in, in a new tab").click()
    give_password(tab := opened.value, "admin", ward.passwords["admin"])
    for _ in range(2):
        with page.expect_response("**/session/"):
            page.clock.fast_forward(6000)
    expect(page.locator("#editor")).to_be_hidden()
    tab.get_by_role("button", name="Sign out").click()
    give_password(tab, "reviewer", ward.passwords["reviewer"])
    page.get_by_role("button", name="Save and accept").click()
    expect(page.locator("#editor")).to_have_count(0)
    assert "pain >= 47" in str(ward.call(token, f"rule-sets/{draft}/")[1])


def test_a_user_sets_up_a_second_factor_and_signs_in_with_it(ward, as_user):
    page = as_user("other")
    page.get_by_role("link", name="other").click()
    assert_usable(page)
    page.get_by_role("link", name="Set up two-factor sign-in").click()
    assert (
        page.get_by_alt_text("QR code").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        > 100
    )
    assert_usable(page)
    key = base64.b32decode(page.locator("#key").inner_text())
    page.get_by_label("Current password").fill(ward.passwords["other"])
    page.get_by_label("Code that the app shows").fill(code_of(key))
    page.get_by_role("button", name="Turn it on").click()
    expect(page.get_by_role("listitem")).to_have_count(10)
    page.get_by_role("button", name="Sign out").click()
    give_password(page, "other", ward.passwords["other"], code_of(key, 1))


def test_the_console_and_the_api_docs_work_under_the_policy(as_user):
    page = as_user("admin")
    assert_usable(page)
    page.get_by_role("link", name="Members of cohorts").click()
    assert_usable(page)
    page.get_by_role("link", name="ward", exact=True).click()
    expect(page.get_by_role("checkbox", name="nurse", exact=True)).to_be_checked()
    page.set_viewport_size(TABLET)
    assert_usable(page)
    for model in ("core/user", "core/token", "core/auditrecord", "patients/variable"):
        for path in ("", "1/change/", "add/"):
            page.goto(f"/admin/{model}/{path}")

    page.goto("/api/v1/docs/#/cohorts/cohorts_create")
    page.get_by_role("button", name="Try it out").click()
    page.locator("textarea").fill('{"name": "tried"}')
    with page.expect_response("**/api/v1/cohorts/") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.status == 201
    expect(page.locator(".live-responses-table")).to_contain_text("tried")
    assert page.faults == []


def test_an_injected_script_is_stopped_and_the_tests_would_notice(as_user):
    page = as_user("nurse")
    page.evaluate(
        "document.body.insertAdjacentHTML('beforeend', '<p onclick=\"ran = 1\">Press</p>')"
    )
    page.get_by_text("Press", exact=True).click()
    wait_for(lambda: page.evaluate("window.ran") or violations_of_policy, 20)
    assert page.evaluate("window.ran") is None
    assert "script-src" in violations_of_policy.pop()
