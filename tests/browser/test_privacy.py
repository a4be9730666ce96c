from playwright.sync_api import expect

from tests.browser.steps import assert_usable, sign_in
from tests.cohorts import ward_files, write_files


def test_an_admin_exports_a_patient_erases_them_and_sees_who_saw_them(browser, site, tmp_path):
    site.run("import_cohort", "ward", write_files(tmp_path / "ward", ward_files()))
    password, token = site.add_user("kim", "admin", "ward")
    page = sign_in(browser, site.serve(), "kim", password)
    site.call(token, "studies/", {"cohort": "ward"})
    page.goto("/cohorts/ward/patients/")
    page.get_by_role("link", name="P00").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export this patient").click()
    assert download.value.suggested_filename == "patient-1.zip"
    page.get_by_role("link", name="Erase").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("the figures of 1 study")
    assert_usable(page)
    page.get_by_label("To confirm").fill("P00")
    page.get_by_role("button", name="Erase this patient").click()
    expect(page.get_by_role("row").filter(has_text="Exported the patient")).to_contain_text("kim")
    expect(page.locator("main")).not_to_contain_text("P00")
    assert_usable(page)
    page.get_by_role("link", name="Erased patients").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("1 patient has been erased.")
    assert_usable(page)
