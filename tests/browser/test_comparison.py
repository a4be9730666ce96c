from playwright.sync_api import expect

from tests.browser.steps import TABLET, assert_usable, sign_in
from tests.cohorts import ward_files, write_files


def test_a_variable_that_the_rules_lack_leads_into_the_editor(browser, site, tmp_path):
    site.run("import_cohort", "ward", write_files(tmp_path / "ward", ward_files()))
    password, token = site.add_user("kim", "scientist", "ward")
    page = sign_in(browser, site.serve(), "kim", password, TABLET)
    study = site.call(token, "studies/", {"cohort": "ward"})[1]["id"]
    site.call(token, f"studies/{study}/rule-sets/", {"rules": "if pain >= 60 then call"})
    page.goto(f"/studies/{study}/")
    page.get_by_role("link", name="Compare").click()
    for model in ("Elastic-net", "Random forest", "Gradient boosting", "Neural network"):
        page.get_by_label(model).uncheck()
    page.get_by_label("Horizons to try").fill("1d, 7d")
    assert_usable(page)
    page.get_by_role("button", name="Compare").click()
    answer = page.get_by_role("heading", level=1)
    expect(answer).to_contain_text("of 17 visits, and the best model", timeout=120_000)
    expect(page.get_by_role("rowheader", name="7d")).to_be_visible()
    assert_usable(page)

    page.get_by_label("Patient").fill(page.locator("datalist option").first.get_attribute("value"))
    page.get_by_role("button", name="Explain each day").click()
    expect(answer).to_contain_text("was highest on")
    assert_usable(page)

    page.get_by_role("link", name="Comparison").click()
    page.get_by_role("link", name="Try: Temperature").click()
    before = answer.inner_text()
    page.get_by_label("Threshold", exact=True).fill("45")
    expect(answer).not_to_have_text(before)
    page.get_by_role("button", name="Save and accept").click()
    expect(page.get_by_role("article").filter(has_text="Temperature")).to_contain_text("45")
    assert_usable(page)
