import pytest
from django.core.exceptions import PermissionDenied
from django.core.management import CommandError

from core.models import Job, User
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.assessment.choices import Choices
from evaluation.assessment.jobs import search_now, start_search
from evaluation.models import Side, Study
from evaluation.tasks import select_groups
from patients.importing import import_files
from patients.models import Cohort
from tests.cohorts import SHARED, make_files, needs_shared
from tests.test_commands import ews


def test_the_command_leaves_held_out_patients_unseen(study):
    hidden = set(Side.objects.filter(held_out=True))
    found = ews("select_groups", "ward", "--json")
    assert (found["selected"], found["patients"]) == (["symptom", "vital"], 30)
    assert found["auroc"] > 0.7 < found["auroc_all_groups"]
    assert set(Side.objects.filter(held_out=True, seen=False)) == hidden
    assert Job.objects.get(pk=found["job"]).arguments["study"] == found["study"]


def test_the_command_answers_in_words(cohort):
    text = ews("select_groups", "ward", "--always", "sex", "--model", "tree")
    assert "Decision tree, all 4 subsets. Cross-validated on 34 development patients" in text
    assert "sex: always included" in text
    assert "Not used: age, tumour, wellbeing." in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--group", "vital"], "at least two groups"),
        (["--always", "vitals"], "The nearest is “vital”"),
        (["--margin", "nan"], "margin must be from"),
        (["--where", "age>=55"], "10 folds need 10 development patients"),
    ],
)
def test_a_refused_command_leaves_nothing_behind(cohort, options, cause):
    with pytest.raises(CommandError, match=cause):
        ews("select_groups", "ward", *options)
    assert [model.objects.count() for model in (Study, Side, Job)] == [0, 0, 0]


@needs_shared
def test_it_runs_on_lung_cancer(db):
    ews("import_cohort", "lung", SHARED / "lung-cancer")
    found = ews("select_groups", "lung", "--horizon", "180d", "--json")
    groups = {"ecog", "karnofsky physician", "karnofsky patient", "nutrition"}
    assert set() < set(found["selected"]) <= groups
    assert (found["subsets"], found["unused"]) == (15, ["age", "sex"])
    assert 0.5 < found["auroc_all_groups"] < 0.8


def test_the_api_offers_groups_starts_a_search_and_lists_it(study, api, reviewer):
    client, url = api(reviewer), f"/api/v1/studies/{study.pk}/"
    offered = client.get(f"{url}groups/").json()
    assert offered[0] == {
        "name": "symptom",
        "variables": ["pain"],
        "declared": True,
        "is_context": False,
    }
    for body in ({"model": "forest"}, {"groups": ["vital"]}, {"margin": 5}, {"group": []}):
        assert client.post(f"{url}assessments/", body).status_code == 400
    started = client.post(f"{url}assessments/", {"groups": ["vital", "wellbeing"]})
    assert started.status_code == 202
    select_groups(started.json()["id"])
    [job] = client.get(f"{url}assessments/").json()["results"]
    assert (job["status"], job["result"]["selected"]) == ("done", ["vital"])


def test_the_page_waits_answers_and_lists_the_search(study, pages, reviewer):
    client, url = pages(reviewer), f"/studies/{study.pk}/assessment/"
    form = {"groups": ["vital"], "model": "naive_bayes", "margin": 0.02}
    assert "at least two groups" in client.post(url, form).text
    result = client.post(url, form | {"groups": ["vital", "wellbeing"]}).url
    assert "Waiting for a worker" in client.get(result).text
    select_groups(Job.objects.get().pk)
    for page in (result, url):
        assert "An assessment of only “vital” predicts as well as both" in client.get(page).text


def test_a_stranger_neither_starts_nor_reads_a_search(study, pages, reviewer):
    job, _ = search_now(by=reviewer, study=study, choices=Choices())
    stranger = User.objects.create(username="stranger", role="reviewer")
    assert pages(stranger).get(f"/jobs/{job.pk}/assessment/").status_code == 404
    with pytest.raises(PermissionDenied):
        start_search(by=stranger, study=study, choices=Choices(groups=["vitals"]))


def test_a_groups_name_stays_text_and_constant_groups_fail_readably(pages, reviewer):
    diary = [(f"p{n}", 0, name, 1) for n in range(30) for name in "ab"]
    variables = [{"variable": name, "group": f"<i>{name}"} for name in "ab"]
    files = make_files(diary, [(f"p{n}", 1) for n in range(15)], variables=variables)
    import_files(by=OPERATOR, name="flat", files=files)
    cohort = Cohort.objects.get(name="flat")
    cohort.members.add(reviewer)
    study = create_study(by=reviewer, cohort=cohort)
    assert "&lt;i&gt;a (1 variable)" in pages(reviewer).get(f"/studies/{study.pk}/assessment/").text
    job = start_search(by=reviewer, study=study, choices=Choices())
    select_groups(job.pk)
    assert "none can predict" in pages(reviewer).get(f"/jobs/{job.pk}/assessment/").text
