import json
import re
from html import unescape

import pytest
from django.core.management import CommandError, call_command

from core.models import AuditRecord, Job
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.exporting import export_study
from evaluation.frozen import open_study
from evaluation.models import Study
from patients.importing import import_files
from patients.models import Event
from rules.comparing import tasks
from rules.editing import write_rule_set
from rules.models import Look
from tests.cohorts import make_files

QUICK = {"models": ["svm"]}


def finished(answer, task=tasks.compare_models):
    assert answer.status_code == 202, answer.json()
    task(answer.json()["id"])
    job = Job.objects.get(pk=answer.json()["id"])
    assert job.status == "done", job.message
    return job


def test_from_a_comparison_to_a_patients_risks_and_the_editor(study, reviewer, api, pages):
    client, browser = api(reviewer), pages(reviewer)
    draft = write_rule_set(by=reviewer, study=study, rules="if pain >= 60 then call")
    body = QUICK | {"horizons": ["1d", "30d"], "repeats": 2}
    job = finished(client.post(f"/api/v1/studies/{study.pk}/comparisons/", body))
    result = client.get(f"/api/v1/comparisons/{job.pk}/").json()["result"]
    # Ten of the 40 patients are held out, with five of the 20 visits.
    assert (result["whose"], result["patients"], result["events"]) == ("cross_validated", 30, 15)
    assert [each["name"] for each in result["models"]][:2] == ["beam", "ripper"]
    assert result["variables"][0]["source"] == "temperature"
    assert [(c["horizon"], c["positive_share"]) for c in result["grid"]] == [
        ("1d", pytest.approx(15 * 2 / 900)),
        ("30d", pytest.approx(15 * 21 / 900)),
    ]
    assert not re.search(r"P\d\d", json.dumps(result))
    assert not Look.objects.exists()

    page = browser.get(f"/comparisons/{job.pk}/").text
    link = unescape(re.search(r'href="([^"]*\?add=[^"#]*)', page)[1])
    assert link.startswith(f"{draft.get_absolute_url()}?add=if+")
    assert "temperature" in link
    assert "A new rule" in browser.get(link).text
    assert draft.latest().number == 1

    opened = open_study(study)
    codes = opened.table.patients.index
    seen, hidden = codes[opened.development.patients][0], codes[opened.held_out.patients][0]
    explain = f"/api/v1/comparisons/{job.pk}/explain/"
    explained = finished(client.post(explain, {"patient": seen}), tasks.explain_risk)
    highest = max(explained.result["rows"], key=lambda row: row["risk"])
    assert highest["positive"]
    assert highest["causes"][0]["input"].startswith("Temperature")
    assert f"The risk of {seen} was highest" in browser.get(f"/explanations/{explained.pk}/").text
    assert AuditRecord.objects.filter(action="viewed").exists()
    assert client.post(explain, {"patient": hidden}).status_code == 403
    assert client.post(explain, {"patient": "nobody"}).status_code == 400
    assert client.post(explain, {"patient": seen, "model": "forest"}).status_code == 400


def test_a_reviewed_set_meets_held_out_patients_only_and_that_is_a_look(
    draft, reviewer, api, pages
):
    client, url = api(reviewer), f"/api/v1/studies/{draft.study_id}/comparisons/"
    job = finished(client.post(url, QUICK | {"rule_set": draft.pk}))
    result, look = job.result, Look.objects.get().figures
    assert (result["whose"], result["patients"], result["events"]) == ("held_out", 10, 5)
    reviewed, model = result["models"][0], result["models"][3]
    assert (reviewed["name"], reviewed["events_caught"]) == ("reviewed", look.events_caught)
    assert model["alerts_per_100_days"] == look.alerts_per_100_days
    assert result["variables"] == result["groups"] == []
    assert "too uncertain" in pages(reviewer).get(f"/comparisons/{job.pk}/").text
    explain = client.post(f"/api/v1/comparisons/{job.pk}/explain/", {"patient": "P00"})
    assert explain.status_code == 400


def test_held_out_figures_own_up_to_seen_patients_and_to_a_scores_usual_trigger(
    cohort, reviewer, api, pages
):
    """A pulse of 140 is 3 points, and so NEWS2's trigger, on each visit's day and two more."""
    visits = [(e.patient.code, e.time.date().isoformat()) for e in Event.objects.all()]
    diary = [(code, day, "pulse", 140) for code, day in visits]
    import_files(by=OPERATOR, name="ward", files=make_files(diary))
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0.25)
    export_study(by=OPERATOR, study=study, format="csv", held_out=True)
    silent = write_rule_set(by=reviewer, study=study, rules="if pulse >= 200 then call")
    url = f"/api/v1/studies/{study.pk}/comparisons/"
    job = finished(api(reviewer).post(url, QUICK | {"rule_set": silent.pk}))
    page = pages(reviewer).get(f"/comparisons/{job.pk}/").text
    assert "10 of these 10 patients were seen" in page
    news2 = next(each for each in job.result["models"] if each["name"] == "news2")
    assert news2["events_caught"] == 0
    assert "At its usual trigger it catches 5, with 5 alerts per 100" in news2["note"]
    # Five visits with four days each, among 300.
    assert "is above the 0.067 of chance" in job.result["finding"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"horizons": ["6h"]}, "whole number"),
        ({"horizons": [f"{days}d" for days in range(41)]}, "at most 40"),
        ({"definitions": [["unplanned vist"]]}, "unplanned visit"),
        ({"rule_set": 999}, "no rule set 999"),
        ({"repeats": 11}, "repeats"),
    ],
)
def test_a_slip_is_refused_before_any_job(study, reviewer, api, body, cause):
    answer = api(reviewer).post(f"/api/v1/studies/{study.pk}/comparisons/", body)
    assert (answer.status_code, cause in answer.text) == (400, True)
    assert not Job.objects.exists()


def test_the_command_prints_one_object_or_leaves_nothing(cohort, capsys):
    with pytest.raises(CommandError, match="needs 5 development patients"):
        call_command("compare", "ward", "--where", "age>=58")
    assert not Study.objects.exists()
    call_command("compare", "ward", "--model", "svm", "--json")
    models = {each["name"]: each for each in json.loads(capsys.readouterr().out)["models"]}
    assert models["svm"]["auroc"] > 0.7
    assert models["svm"]["auprc"] > 0.5
