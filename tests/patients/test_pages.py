from core.models import AuditRecord
from core.rights import OPERATOR
from patients.importing import import_files
from patients.models import Cohort
from tests.cohorts import make_files


def test_the_cohort_page_opens_with_its_counts_in_words(pages, reviewer):
    page = pages(reviewer).get("/cohorts/ward/").text
    assert "40 patients kept 1,200 diary days, and 20 of them had 20 visits." in page
    assert "Simulated data" not in page


def test_the_charts_count_patients(api, reviewer):
    summary = api(reviewer).get("/api/v1/cohorts/ward/summary/").json()
    charts = {
        c["title"]: {b["label"]: b["count"] for b in c["bars"]} for c in summary["demographics"]
    }
    assert charts["Tumour"] == {"breast": 30, "colon": 10}
    assert charts["Age"] == {f"{low}–{low + 4}": 5 for low in range(40, 80, 5)}
    assert summary["outcomes"][1]["bars"] == [
        {"label": "0", "count": 20},
        {"label": "1", "count": 20},
    ]


def test_the_timeline_shows_the_diary_and_records_who_looked(pages, member, cohort):
    nurse, patient = member("nurse"), cohort.patients.get(code="P00")
    page = pages(nurse).get(patient.get_absolute_url()).text
    assert "Patient P00 kept 30 diary days and had 1 visit." in page
    assert "21 Mar 2024: unplanned visit" in page
    assert "Tired but no fever today" in page
    record = AuditRecord.objects.get(action="viewed")
    assert (record.by, record.target) == (nurse, f"patient {patient.pk}")


def test_users_text_stays_text_and_a_patient_may_have_no_diary(pages, reviewer, cohort):
    script = "<script>alert(1)</script>"
    diary = [(script, 0, script, 1), (script, 0, "note", script), (script, 0, "pain", 999)]
    files = make_files(diary, [(script, 1, script)], {script: {"sex": script}, "silent": {}})
    import_files(by=OPERATOR, name="ward", files=files)
    client = pages(reviewer)
    urls = [p.get_absolute_url() for p in cohort.patients.filter(code__in=[script, "silent"])]
    shown = "".join(
        client.get(url).text for url in [*urls, "/cohorts/ward/", "/cohorts/ward/patients/"]
    )
    assert script not in shown
    assert "&lt;script&gt;" in shown
    assert "implausible, set aside" in shown
    assert "has reported nothing yet" in shown


def test_an_empty_cohort_says_what_to_do(pages, member):
    scientist = member("scientist")
    Cohort.objects.create(name="Übelkeit 2.0").members.add(scientist)
    assert "Import diary files" in pages(scientist).get("/cohorts/Übelkeit 2.0/").text
