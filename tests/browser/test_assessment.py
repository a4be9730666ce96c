from playwright.sync_api import expect

from tests.browser.steps import TABLET, assert_usable, sign_in
from tests.cohorts import ward_files, write_files


def test_from_ticked_groups_through_the_worker_to_the_answer(browser, site, tmp_path):
    site.run("import_cohort", "ward", write_files(tmp_path / "ward", ward_files()))
    password, token = site.add_user("kim", "scientist", "ward")
    page = sign_in(browser, site.serve(), "kim", password, TABLET)
    study = site.call(token, "studies/", {"cohort": "ward"})[1]["id"]
    page.goto(f"/studies/{study}/assessment/")
    among = page.get_by_role("group", name="Choose among")
    among.get_by_label("symptom").uncheck()
    among.get_by_label("Well-being").check()
    assert_usable(page)
    page.get_by_role("button", name="Find the shortest assessment").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("only “vital”", timeout=60_000)
    expect(page.get_by_role("listitem").filter(has_text="vital")).to_contain_text("10 of 10")
    assert_usable(page)
