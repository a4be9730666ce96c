from playwright.sync_api import expect

from tests.browser.steps import assert_usable, sign_in
from tests.cohorts import ward_files, write_files


def test_from_upload_to_an_edited_rule_that_is_there_after_a_reload(browser, site, tmp_path):
    password, _ = site.add_user("kim", "scientist")
    page = sign_in(browser, site.serve(), "kim", password)
    page.get_by_role("link", name="Import a new cohort").click()
    page.get_by_label("Name of the cohort").fill("Ward 7")
    page.get_by_label("Files", exact=True).set_input_files(
        list(write_files(tmp_path / "ward", ward_files()).iterdir())
    )
    page.get_by_role("button", name="Read the files").click()
    page.get_by_role("button", name="Import", exact=True).click()
    answer = page.get_by_role("heading", level=1)
    expect(answer).to_contain_text("40 patients, 3,610 readings and 20 events")

    page.get_by_role("link", name="Make a study").click()
    page.get_by_role("button", name="Make the study").click()
    page.get_by_role("button", name="Learn rules").click()
    expect(answer).to_contain_text("Catches", timeout=120_000)

    fever = page.get_by_role("article").filter(has_text="Temperature").first
    fever.get_by_role("button", name="Edit").click()
    before = answer.inner_text()
    page.get_by_label("Threshold", exact=True).first.fill("-5")
    expect(answer).not_to_have_text(before)
    page.get_by_label("Consequence").select_option("visit")
    page.get_by_role("button", name="Save and accept").click()
    expect(fever).to_contain_text("Accepted")

    after = answer.inner_text()
    page.reload()
    expect(answer).to_have_text(after)
    expect(fever).to_contain_text("−5 °C")
    expect(fever).to_contain_text("Arrange a visit.")
    assert_usable(page)
