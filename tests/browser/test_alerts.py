"""A nurse's shift, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.alerts.sites import alerts, lines, open_ward, post
from tests.browser.steps import DESKTOP, TABLET, assert_usable, picture, sign_in
from tests.servers import Site


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("ward")) as site:
        yield open_ward(site)


def as_user(browser, ward, name, viewport=DESKTOP):
    return sign_in(browser, ward, name, ward.passwords[name], viewport)


def test_a_fever_goes_from_the_api_to_a_closed_alert(browser, ward, request):
    page = as_user(browser, ward, "nurse")
    headline = page.get_by_role("heading", level=1)
    expect(headline).to_have_text("No alert is open.")
    post(ward, lines("P30", temperature=38.6, note="Shivering"))
    expect(headline).to_have_text("1 patient needs attention.")
    expect(page.locator("#alert-count")).to_contain_text("1")
    assert page.title().startswith("(1) Alerts")
    assert_usable(page)
    picture(request, page, "worklist")

    page.get_by_role("button", name="Claim the alert of patient P30").click()
    expect(headline).to_contain_text("Call patient P30 by")
    expect(page.get_by_text("Temperature is 38 °C or more: 38.6 °C")).to_be_visible()
    expect(page.get_by_text("Drink, and stay by the phone.")).to_be_visible()
    expect(page.get_by_label("Record the visit as")).to_be_hidden()
    page.get_by_label("Admitted").check()
    page.get_by_label("Record the visit as").select_option("unplanned visit")
    page.get_by_label("Note").fill("Sent to the ward.")
    assert_usable(page)
    picture(request, page, "alert")

    post(ward, lines("P30", temperature=40.2))
    expect(page.get_by_text("This alert has changed")).to_be_visible()
    page.get_by_role("button", name="Close the alert").click()
    expect(headline).to_contain_text("Treat patient P30 as an emergency")
    post(ward, lines("P30", pain=45))
    page.get_by_role("button", name="Show it as it is now").click()
    expect(page.get_by_text("This alert has changed")).to_be_hidden()
    expect(page.get_by_label("Note")).to_have_value("Sent to the ward.")
    page.get_by_role("button", name="Close the alert").click()
    expect(headline).to_have_text("No alert is open.")
    [alert] = alerts(ward)
    assert (alert["state"], alert["outcome"], alert["claimed_by"]) == (
        "closed",
        "admitted",
        "nurse",
    )
    page.context.close()


def test_a_test_is_answered_on_a_tablet(browser, ward):
    post(ward, lines("P31", wellbeing=20))
    page = as_user(browser, ward, "nurse", TABLET)
    assert_usable(page)
    page.get_by_role("link", name="Get a measurement from patient P31").click()
    assert_usable(page)
    page.get_by_role("link", name="Enter the result").click()
    page.get_by_role("textbox", name="Crp").fill("85")
    expect(page.get_by_label("Taken at")).to_have_attribute("step", "any")
    assert_usable(page)
    page.get_by_role("button", name="Save the readings").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Arrange a visit for patient P31")
    page.get_by_role("button", name="30 min").click()
    expect(page.get_by_role("heading", name="Snoozed")).to_be_visible()
    page.get_by_role("link", name="Not reporting").click()
    assert_usable(page)
    page.context.close()


def test_the_pages_of_a_release_are_usable(browser, ward):
    page = as_user(browser, ward, "admin", TABLET)
    page.goto("/cohorts/ward/releases/")
    assert_usable(page)
    page.get_by_role("link", name="How they are doing").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("These rules raised")
    assert_usable(page)
    page.goto("/cohorts/ward/alert-settings/")
    assert_usable(page)
    page.context.close()


def test_questions_are_fitted_and_put_to_use(browser, ward):
    page = as_user(browser, ward, "reviewer", TABLET)
    page.goto("/cohorts/ward/questions/?patient=P05")
    assert_usable(page)
    page.get_by_label("Tumour").check()
    page.get_by_role("button", name="Fit and replay").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("severe symptoms", timeout=30_000)
    page.get_by_role("button", name="Use it for all patients").click()
    expect(page.get_by_text("is now in use")).to_be_visible()
    assert_usable(page)
    page.context.close()
