from playwright.sync_api import expect

from tests.browser.steps import assert_usable, sign_in
from tests.cohorts import ward_files, write_files


def test_from_the_study_to_a_score_whose_parts_are_changed_in_the_editor(browser, site, tmp_path):
    site.run("import_cohort", "ward", str(write_files(tmp_path / "ward", ward_files())))
    password, _ = site.add_user("kim", "reviewer", "ward")
    page = sign_in(browser, site.serve(), "kim", password)
    page.goto("/cohorts/ward/studies/")
    page.get_by_role("link", name="Make a study").click()
    page.get_by_role("button", name="Make the study").click()
    page.get_by_role("link", name="Standard scores").click()
    page.get_by_label("Pulse").select_option("wellbeing")
    page.get_by_label("Carry a reading").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("No standard score does better")
    assert_usable(page)

    page.get_by_role("button", name="Make a draft of MEWS").click()
    page.get_by_role("button", name="Edit").click()
    answer = page.get_by_role("heading", level=1)
    page.get_by_label("Threshold", exact=True).fill("2")
    expect(answer).to_contain_text("Catches")
    page.get_by_text("Which variable is which part").click()
    page.get_by_label("Pulse", exact=True).select_option("")
    expect(page.locator("#outcome")).to_contain_text(
        "without respiratory rate, systolic pressure, pulse"
    )
    assert_usable(page)
    page.get_by_role("button", name="Save and accept").click()
    expect(page.get_by_role("article")).to_contain_text("MEWS is 2 or more")
