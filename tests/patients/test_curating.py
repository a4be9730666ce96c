"""Undoing an import, describing and merging variables, and the data's quality."""

import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import call_command

from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.models import FrozenCopy, Side
from patients.curating import describe_variable, merge_variables
from patients.exporting import export_cohort
from patients.importing import import_files
from patients.models import Import, Reading, Variable
from patients.quality import assess
from patients.undoing import undo_import
from rules.models import RuleSet, State
from tests.cohorts import make_files, ward_files


def send(*args, **kwargs):
    outcome = import_files(by=OPERATOR, name="ward", files=make_files(*args, **kwargs))
    return Import.objects.filter(pk=outcome.import_id).first()


def undo(source):
    undo_import(by=OPERATOR, source=source)


def merge(name, into):
    merge_variables(by=OPERATOR, variable=variable(name), into=variable(into))


def variable(name):
    return Variable.objects.get(name=name)


def test_undoing_gives_back_the_cohort_as_it_was(cohort):
    before = export_cohort(by=OPERATOR, cohort=cohort)
    source = send(
        [("P01", 40, "pain", 5), ("New", 0, "cough", "dry")],
        [("P01", 20, "unplanned visit", 25), ("New", 3)],
        {"P01": {"age": 99, "stage": "II"}},
        [{"variable": "pain", "max": 50, "label": "Ache"}],
    )
    assert Reading.objects.filter(set_aside=True).count() == 8
    call_command("undo_import", "ward", source.pk)
    assert export_cohort(by=OPERATOR, cohort=cohort) == before
    assert not Reading.objects.filter(set_aside=True).exists()
    with pytest.raises(Refusal, match="undone already"):
        undo(source)


def test_undoing_keeps_what_a_later_import_sent(cohort):
    first = send([("New", 0, "cough", 1)], patients={"New": {"age": 50}})
    second = send([("New", 1, "cough", 2)], patients={"New": {"age": 50}})
    third = send([("New", 1, "cough", 2), ("New", 2, "cough", 3)])
    with pytest.raises(Refusal, match=f"Undo these first: {third.pk}"):
        undo(second)
    undo(first)
    assert b"New,,50" in dict(export_cohort(by=OPERATOR, cohort=cohort))["patients.csv"]
    undo(third)
    undo(second)
    assert (cohort.patients.count(), cohort.variables.filter(name="cough").count()) == (40, 0)


def test_undoing_changes_no_study_and_redraws_no_side(cohort, study):
    frozen, sides = FrozenCopy.objects.values().get(), list(Side.objects.values().order_by("pk"))
    undo(cohort.imports.get())
    assert not Reading.objects.exists()
    assert FrozenCopy.objects.values().get() == frozen
    import_files(by=OPERATOR, name="ward", files=ward_files())
    create_study(by=OPERATOR, cohort=cohort, holdout=0.5, seed=7)
    assert list(Side.objects.values().order_by("pk")) == sides


def test_undoing_is_refused_when_a_higher_apps_records_would_go(cohort, study, monkeypatch):
    monkeypatch.setattr(Side, "outlives_data", False)
    with pytest.raises(Refusal, match="side in studies rest on this data"):
        undo(cohort.imports.get())
    assert Reading.objects.count() == 3610


def test_nothing_alters_a_released_rule(cohort, draft):
    send([("P01", 40, "ache", 5)])
    RuleSet.objects.update(state=State.LIVE)
    for change in (
        lambda: undo(cohort.imports.last()),
        lambda: merge("pain", "ache"),
        lambda: merge("ache", "pain"),
        lambda: describe_variable(by=OPERATOR, variable=variable("pain"), max=50),
    ):
        with pytest.raises(Refusal, match="would alter the released rules"):
            change()
    assert Reading.objects.count() == 3611
    assert describe_variable(by=OPERATOR, variable=variable("pain"), label="Ache").label == "Ache"


def test_after_a_merge_the_old_spelling_lands_in_the_merged_variable(cohort, study):
    frozen = FrozenCopy.objects.values().get()
    send([("P01", 40, "Schmerz", 500), ("P01", 0, "Schmerz", 10)])
    merge("Schmerz", "pain")
    assert send([("P01", 40, "schmerz", 500)]) is None
    send([("P01", 41, "SCHMERZ", 7)], variables=[{"variable": "Schmerz", "max": 1}])
    pain = variable("pain").readings
    assert (pain.count(), [r.number for r in pain.filter(set_aside=True)]) == (1202, [500])
    assert not Variable.objects.filter(name__iexact="schmerz").exists()
    assert FrozenCopy.objects.values().get() == frozen


def test_two_doses_under_two_spellings_in_one_file_stay_two(cohort):
    doses = [("P01", 0, "ibu", 400), ("P01", 0, "ibuprofen", 400)]
    send(doses)
    merge("ibu", "ibuprofen")
    assert send(doses) is None
    assert variable("ibuprofen").readings.count() == 2


def test_attributes_merge_unless_they_disagree(cohort):
    send(patients={"New": {"alter": 70}, "P01": {"jahre": 5}})
    merge("alter", "age")
    assert b"New,,70" in dict(export_cohort(by=OPERATOR, cohort=cohort))["patients.csv"]
    with pytest.raises(Refusal, match="differ for 1 patient"):
        merge("jahre", "age")


@pytest.mark.parametrize(
    ("name", "into"), [("temperature", "pain"), ("note", "pain"), ("pain", "pain")]
)
def test_unlike_variables_do_not_merge(cohort, name, into):
    with pytest.raises(Refusal):
        merge(name, into)


def test_pages_and_api_describe_merge_and_undo(cohort, member, api, pages):
    client, browser = api(member("scientist")), pages(member("scientist"))
    source = send([("P01", 40, "a", 5), ("P01", 41, "b", 5)])
    pain = variable("pain").pk
    assert client.patch(f"/api/v1/variables/{pain}/", {"min": 200}).status_code == 400
    assert client.patch(f"/api/v1/variables/{pain}/", {"max": 50}).json()["min"] == 0
    assert "set aside: 8" in browser.post(f"/variables/{pain}/", {"max": 60}, follow=True).text
    browser.post(f"/variables/{variable('a').pk}/merge/", {"into": pain})
    merged = client.post(f"/api/v1/variables/{variable('b').pk}/merge/", {"into": pain})
    assert merged.json()["aliases"] == ["a", "b"]
    assert client.post(f"/api/v1/cohorts/ward/imports/{source.pk}/undo/").json()["undone_at"]
    assert (
        "undone already"
        in browser.post(f"/cohorts/ward/imports/{source.pk}/undo/", follow=True).text
    )


@pytest.mark.parametrize("role", ["reviewer", "nurse"])
def test_reviewers_and_nurses_only_look(cohort, member, pages, role):
    user, pain = member(role), variable("pain")
    assert "Well-being" in pages(user).get("/cohorts/ward/variables/").text
    for change in (
        lambda: undo_import(by=user, source=cohort.imports.get()),
        lambda: describe_variable(by=user, variable=pain, label="x"),
        lambda: merge_variables(by=user, variable=variable("diarrhea"), into=pain),
    ):
        with pytest.raises(PermissionDenied):
            change()


def test_quality_counts_missing_values_outliers_and_events_without_diary(cohort, member, api):
    pulse = [("P01", day, "pulse", 60 + day) for day in range(29)] + [("P01", 29, "pulse", 700)]
    send(
        [*pulse, ("P02", 0, "pain", 999), ("P31", 50, "pain", 1)],
        [("P30", 32), ("P31", 50), ("New", 1)],
    )
    quality = assess(cohort)
    assert [event.patient for event in quality.unannounced] == ["New", "P31"]
    assert (
        quality.events,
        quality.patients_without_diary,
        quality.set_aside,
        quality.outliers,
    ) == (23, 1, 1, 1)
    found = {each.name: each for each in quality.variables}
    assert (found["pulse"].missing, found["pulse"].among, found["age"].missing) == (1171, 1201, 1)
    assert [(each.patient, each.value) for each in found["pulse"].extremes] == [("P01", 700)]
    assert api(member("nurse")).get("/api/v1/cohorts/ward/quality/").json()["outliers"] == 1
