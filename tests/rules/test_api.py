import pytest
from django.core.management import call_command

from core.models import Job
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.models import Cohort
from rules import tasks
from rules.models import RuleSet
from tests.cohorts import make_files

FEVER = "if temperature >= 38 then call"


@pytest.fixture
def call(api, reviewer):
    def request(path, body=None, *, by=reviewer, method="post", status=200):
        answer = getattr(api(by), method)(f"/api/v1/{path}/", body)
        assert answer.status_code == status, answer.text
        return answer.json()

    return request


@pytest.fixture
def work(call):
    """Starts a job by API, plays the worker, and gives the job as it ended."""

    def run(path, body=None):
        job = call(path, body, status=202)
        getattr(tasks, Job.objects.get(pk=job["id"]).task.split(".")[-1])(job["id"])
        return call(f"jobs/{job['id']}", method="get")

    return run


def test_the_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/studies/{id}/score/" in (tmp_path / "schema.yaml").read_text()


def test_scoring_gives_development_figures_at_any_cost_and_stores_nothing(call, study):
    figures = call(f"studies/{study.pk}/score", {"rules": "if pain >= 0 then call"})
    assert (figures["whose"], figures["tp"], figures["fp"], figures["cost"]) == (
        "development",
        60,
        840,
        840,
    )
    empty = call(f"studies/{study.pk}/score", {"rules": "", "miss_cost": 20})
    assert (empty["precision"], empty["cost"], empty["never_alert_cost"]) == (None, 1200, 1200)
    assert not RuleSet.objects.exists()
    refusal = call(
        f"studies/{study.pk}/score", {"rules": "if temprature > 1 then call"}, status=400
    )
    assert "nearest is “temperature”" in refusal["detail"]


def test_the_papers_review_from_draft_to_release(call, study, member):
    second = member("reviewer", "second")
    rules = f"{FEVER}\nif pain >= 5 then call\nif wellbeing <= 90 then call"
    draft = call(f"studies/{study.pk}/rule-sets", {"rules": rules}, status=201)
    url, costs = f"rule-sets/{draft['id']}", [draft["development"]["cost"]]
    for key, change in [
        (3, {"status": "removed"}),
        (2, {"rule": "if pain >= 60 and (wellbeing <= 80 or temperature >= 38) then call"}),
        (1, {"rule": "if temperature >= 38 then test crp >= 50 then visit within 4h"}),
    ]:
        costs.append(
            call(f"{url}/rules/{key}", {"version": 1, **change}, method="patch")["development"][
                "cost"
            ]
        )
    assert costs[0] == costs[1] > costs[2] == costs[3]
    call(f"{url}/rules/2", {"version": 1, "status": "removed"}, method="patch", status=409)

    verdict = {"version": 4, "key": 2}
    call(f"{url}/verdicts", verdict | {"choice": "keep"}, status=201)
    call(f"{url}/submit", status=400)
    assert (check := call(f"{url}/check"))["whose"] == "held_out"
    assert (check["events"], check["looks"]) == (5, 1)
    call(f"{url}/submit")
    call(f"{url}/verdicts", verdict | {"choice": "remove"}, by=second, status=201)
    assert call(f"{url}/verdicts", method="get")["results"][1]["disagree"]
    call(f"{url}/approve", by=second, status=400)
    call(
        f"{url}/verdicts",
        verdict | {"choice": "keep", "comment": "Agreed", "settles": True},
        by=second,
        status=201,
    )
    call(f"{url}/approve", status=403)
    call(f"{url}/approve", {"reason": "Fit for a trial"}, by=second)
    released = call(f"{url}/release", {"mode": "silent"})
    assert [step["state"] for step in released["transitions"]] == [
        "silent",
        "approved",
        "submitted",
    ]
    changes = call(f"{url}/differences", {"old": 1, "new": 4}, method="get")["results"]
    assert [change["key"] for change in changes] == [1, 2, 3]


def test_learning_at_another_cost_keeps_the_studys_cost_for_figures(call, work, study):
    job = work(f"studies/{study.pk}/learn", {"learner": "ripper", "miss_cost": 20})
    learned = call(f"rule-sets/{job['result']['rule_set']}", method="get")
    assert (job["status"], learned["rules"][0]["status"]) == ("done", "proposed")
    assert "temperature >=" in learned["rules"][0]["text"]
    assert (
        learned["development"]["miss_cost"]
        == learned["provenance"]["cross_validated"]["miss_cost"]
        == 10
    )
    assert learned["provenance"]["cross_validated"]["whose"] == "cross_validated"


def test_a_job_with_nothing_to_learn_fails_readably(work, cohort, pages, reviewer):
    study = create_study(by=OPERATOR, cohort=cohort, where={"age": {"min": 70}})
    job = work(f"studies/{study.pk}/learn")
    assert (job["status"], job["result"]) == ("failed", None)
    assert "There is nothing to learn from" in pages(reviewer).get(f"/jobs/{job['id']}/").text


def test_a_run_that_finds_no_rule_explains_itself(work, study, pages, reviewer):
    job = work(
        f"studies/{study.pk}/learn", {"banned_variables": ["temperature", "pain"], "miss_cost": 1}
    )
    page = pages(reviewer).get(f"/jobs/{job['id']}/", follow=True).text
    assert "The learner found no rule worth its false alarms." in page


def test_learning_again_keeps_accepted_rules_and_a_safety_net_survives_any_learning(
    call, work, study
):
    net = "safety_net if wellbeing <= 5 then emergency"
    draft = call(
        f"studies/{study.pk}/rule-sets", {"rules": f"{net}\nif pain >= 60 then visit"}, status=201
    )
    again, afresh = (
        RuleSet.objects.get(pk=work(f"{path}/learn")["result"]["rule_set"]).latest().rules
        for path in (f"rule-sets/{draft['id']}", f"studies/{study.pk}")
    )
    assert "temperature" in again[0]["text"]
    assert [(rule["text"], rule["status"]) for rule in again[1:]] == [
        ("if pain >= 60 then visit", "accepted"),
        (net, "accepted"),
    ]
    estimates = [each.cross_validated for each in RuleSet.objects.filter(origin="learned")]
    assert [bool(estimate) for estimate in estimates] == [True, False]
    assert afresh[-1]["text"] == net
    assert "if pain >= 60 then visit" not in [rule["text"] for rule in afresh]


def test_finding_a_rule_for_the_missed_visits_proposes_it_in_the_draft(call, work, study):
    draft = call(f"studies/{study.pk}/rule-sets", {"rules": "if pain >= 60 then visit"}, status=201)
    assert work(f"rule-sets/{draft['id']}/find-rule")["result"]["found"] == 1
    now = call(f"rule-sets/{draft['id']}", method="get")
    assert (now["rules"][1]["status"], now["development"]["events_caught"]) == ("proposed", 15)


def test_a_higher_miss_cost_never_buys_fewer_visits_on_the_chart(work, study, pages, reviewer):
    points = work(f"studies/{study.pk}/trade-off")["result"]["points"]
    caught = [point["cross_validated"]["events_caught"] for point in points]
    assert len(points) >= 4
    assert caught[-1] >= caught[0]
    assert pages(reviewer).get(study.get_absolute_url()).text.count("Learn at this cost") == len(
        points
    )


def test_a_suggestion_comes_with_its_effect(call, study):
    [best, *_] = call(f"studies/{study.pk}/suggestions", {"rule": "if temperature >= 36 then call"})
    assert best["more_cost"] < -500
    assert best["figures"] == call(f"studies/{study.pk}/score", {"rules": best["rule"]}) | {
        "intervals": None
    }
    assert (
        call(
            f"studies/{study.pk}/suggestions", {"rule": "safety_net if temperature >= 36 then call"}
        )
        == []
    )


@pytest.mark.parametrize("name", ["Übelkeit", "5-FU", "Endoxan®", "hand-foot syndrome", "and"])
def test_learning_editing_export_and_import_agree_on_an_odd_name(
    api, call, work, reviewer, pages, name
):
    diary = [(f"p{n}", at, name, 90 * (n < 15 and at > 6)) for n in range(30) for at in range(10)]
    import_files(
        by=OPERATOR, name="odd", files=make_files(diary, [(f"p{n}", 9) for n in range(15)])
    )
    Cohort.objects.get(name="odd").members.add(reviewer)
    study = call("studies", {"cohort": "odd"}, status=201)["id"]
    url = f"rule-sets/{work(f'studies/{study}/learn', {'learner': 'ripper'})['result']['rule_set']}"
    learned = call(url, method="get")
    assert learned["development"]["precision"] == 1
    opened = (
        pages(reviewer)
        .post(f"/{url}/edit/", {"do": "open", "key": 1, "version": 1})
        .context["editor"]
    )
    assert opened.text == learned["rules"][0]["text"]
    for form in ("text", "json"):
        exported = api(reviewer).get(f"/api/v1/{url}/{form}/").text
        assert (
            call(f"studies/{study}/rule-sets", {"rules": exported}, status=201)["development"]
            == learned["development"]
        )


def test_a_slip_in_a_call_is_never_passed_over(api, call, reviewer, study):
    refusal = call(f"studies/{study.pk}/score", {"rules": "", "misscost": 5}, status=400)
    assert refusal["detail"] == "This call takes no “misscost”. The nearest is “miss_cost”."
    client, url = api(reviewer), f"/api/v1/studies/{study.pk}/score"
    assert "end in a slash" in client.post(url, {"rules": ""}).json()["detail"]
    assert client.post(f"{url}/", "[" * 100_000, content_type="application/json").status_code == 400
