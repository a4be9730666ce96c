import pytest

from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.models import Import
from patients.undoing import undo_import
from tests.cohorts import make_files


def send_context(text):
    return import_files(by=OPERATOR, name="ward", files=[("context.csv", text.encode())])


@pytest.mark.parametrize(("days_ago", "alerts"), [(2, [("P30", "visit")]), (3, [])])
def test_a_live_score_carries_readings_as_far_as_its_limit(unwatched, days_ago, alerts):
    unwatched.report(days_ago=days_ago, temperature=39.2)
    unwatched.release("if news2(pulse: pain, temperature: temperature, 3d) >= 5 then visit")
    unwatched.report(pain=35)
    assert unwatched.open == alerts


def test_an_unknown_answer_gets_the_most_points_live(unwatched):
    variables = [{"variable": "avpu", "type": "category"}]
    files = make_files([("P00", 0, "avpu", "alert")], variables=variables)
    import_files(by=OPERATOR, name="ward", files=files)
    unwatched.study = create_study(by=OPERATOR, cohort=unwatched.cohort)
    unwatched.release("if mews(consciousness: avpu, temperature: temperature, 1d) >= 5 then visit")
    unwatched.report(avpu="comatose", temperature=39)
    assert unwatched.open == [("P30", "visit")]


def test_context_alerts_whether_it_comes_before_the_entry_or_after(unwatched):
    first = send_context("date,frost\n2025-03-07,-12\n")
    unwatched.study = create_study(by=OPERATOR, cohort=unwatched.cohort)
    unwatched.release(
        "if pain >= 30 and min(frost, 4d) <= -10 then call\nif frost <= -20 then visit"
    )
    unwatched.report("P30", pain=30)
    unwatched.report("P31", pain=0)
    assert unwatched.open == [("P30", "call")]
    with pytest.raises(Refusal, match="released rules"):
        undo_import(by=OPERATOR, source=Import.objects.get(pk=first.import_id))
    send_context("date,frost\n2025-03-10,-25\n")
    assert sorted(unwatched.open) == [("P30", "visit"), ("P31", "visit")]


def test_a_patient_cannot_report_context(unwatched):
    send_context("date,frost\n2025-03-07,-12\n")
    unwatched.report(frost=-30)
    assert not unwatched.cohort.variables.get(name="frost").readings.exists()
