"""A study nurse's spreadsheet, from upload to learned rules and back out."""

import re

from playwright.sync_api import expect

from tests.browser.steps import DESKTOP, TABLET, assert_usable, sign_in
from tests.cohorts import SHARED, needs_shared
from tests.patients.reading import workbook


def upload(page, cohort, files):
    page.get_by_role("link", name="Import a new cohort").click()
    page.get_by_label("Name of the cohort").fill(cohort)
    page.get_by_label("Files").set_input_files(files)
    page.get_by_role("button", name="Read the files").click()


def check(page, first_line):
    expect(page.get_by_role("heading", level=1)).to_contain_text(first_line, timeout=120_000)
    for viewport in (TABLET, DESKTOP):
        page.set_viewport_size(viewport)
        assert_usable(page)


@needs_shared
def test_a_published_workbook_goes_from_upload_to_learned_rules(browser, site):
    password, _ = site.add_user("ada", "scientist")
    page = sign_in(browser, site.serve(), "ada", password)
    upload(page, "covid", SHARED.parent / "formats" / "as-published" / "covid-labs.xlsx")
    check(page, re.compile("Would add 375 patients, .* 174 events"))
    expect(page.get_by_label("Role of Discharge time")).to_have_value("outcome_time")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Make a study").click()
    page.locator("main button.primary").click()
    page.get_by_role("button", name="Learn rules").click()
    page.wait_for_url(re.compile("/rule-sets/"), timeout=300_000)
    expect(page.get_by_role("heading", level=1)).to_contain_text(
        re.compile(r"[1-9]\d* of \d+ events")
    )


def test_a_faulty_sheet_is_corrected_imported_curated_and_undone(browser, hospital):
    rows = [["Kürzel", "Datum", "Temperatur (°C)", "Schmerz", "Pain", "Notfall am"]]
    rows += [
        [f"P{n}", f"0{day}/03/2024", 36.5 + day / 10, day, None, None]
        for n in range(3)
        for day in range(1, 10)
    ]
    rows += [
        ["P0", "10/03/2024", 101.3, "stark", 8, "11/03/2024"],
        ["P1", None, None, None, None, "02/05/2024"],
    ]
    # Large enough for a job, which a separate worker then runs.
    files = [
        {"name": "diary.xlsx", "mimeType": "", "buffer": workbook(Diary=rows)},
        {"name": "variables.csv", "mimeType": "", "buffer": b"variable\n" + b"\n" * 10**6},
    ]
    password, _ = hospital.add_user("ada", "scientist")
    page = sign_in(browser, hospital.serve(), "ada", password)
    upload(page, "ward", files)
    check(page, "Waiting for a worker")
    hospital.start("worker")
    expect(page.get_by_text("No column names the patient")).to_be_visible(timeout=120_000)
    page.get_by_label("Role of Kürzel").select_option("patient")
    page.get_by_label("Role of Notfall am").select_option("event_date")
    page.get_by_label("Date order").select_option("dmy")
    page.get_by_role("button", name="Check again").click()
    expect(page.get_by_text("“stark” is not a number")).to_be_visible()
    check(page, "1 line cannot be imported")
    page.get_by_label("Leave out the faults").check()
    page.get_by_role("button", name="Import", exact=True).click()
    check(page, "Added 3 patients, 56 readings and 2 events")

    page.get_by_role("link", name="Check the data's quality").click()
    check(page, "1 of 2 events had no diary in the 3 days before")
    page.get_by_label("Cohort").get_by_role("link", name="Variables").click()
    page.get_by_role("link", name="Schmerz").click()
    check(page, "Schmerz is a number")
    page.get_by_label("It is another spelling of").select_option(label="Pain")
    page.get_by_role("button", name="Merge").click()
    check(page, "2 diary variables")

    page.get_by_role("link", name="Import", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the cohort").click()
    assert hospital.json("import_cohort", "copy", download.value.path())["readings"] == 56
    page.get_by_text("Undo", exact=True).last.click()
    check(page, "Add files to ward")
    page.get_by_role("button", name="Remove what it added").click()
    page.get_by_role("link", name="Overview", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("This cohort has no patients yet.")
