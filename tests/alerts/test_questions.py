import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.intake import post_entries
from alerts.questions import next_questions
from alerts.tasks import fit_questions, start_fitting
from core.models import AuditRecord, Job
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.importing import import_files
from patients.models import Cohort, Questionnaire
from patients.questionnaires.set_up import SetUp
from rules.models import State
from tests.alerts.ward import NOON, release
from tests.cohorts import make_files

NEXT, FIT = "/api/v1/cohorts/ward/next-questions/", "/api/v1/cohorts/ward/questionnaires/"
SCALE = {"type": "number", "min": 0, "max": 10, "worse": "high"}


def use(cohort, **settings):
    job = start_fitting(by=OPERATOR, cohort=cohort, set_up=SetUp(**settings), use=True)
    fit_questions(job.pk)
    job.refresh_from_db()
    return job


def reasons(cohort, code="P30"):
    return {each.key: each.reason for each in next_questions(cohort, code).questions}


def add_scales(count, group):
    variables = [{"variable": f"{group}{n:02}", "group": group, **SCALE} for n in range(count)]
    import_files(by=OPERATOR, name="ward", files=make_files(variables=variables)[-1:])


@pytest.fixture
def by_hand(db, clock):
    """One of five patients has the worst pain on both their days, and the others none.

    So in the cluster its importance is 2/10, and its standard deviation 0.4 of the scale.
    """
    diary = [(code, day, "pain", 10 * (code == "A")) for code in "ABCDE" for day in (0, 1)]
    variables = [{"variable": "pain", **SCALE}, {"variable": "cycle", "type": "number"}]
    import_files(by=OPERATOR, name="five", files=make_files(diary, variables=variables))
    cohort = Cohort.objects.get(name="five")
    use(cohort, early_days=21, cycle_variable="cycle")

    def score(days_ago=0, **values):
        time = (clock.now - timedelta(days=days_ago)).isoformat()
        lines = [
            {"patient": "X", "time": time, "variable": n, "value": v} for n, v in values.items()
        ]
        if lines:
            post_entries(by=OPERATOR, cohort=cohort, lines=lines)
        found = next_questions(cohort, "X")
        return found.phase, found.questions[0].score

    return score


def test_the_score_is_that_of_a_case_worked_out_by_hand(by_hand):
    assert by_hand()[1].total == pytest.approx(0.3 * 0.2 + 0.7 * (0.8 + 1) / 2)
    by_hand(days_ago=14, pain=2)
    phase, score = by_hand(days_ago=7, pain=6)
    # The answers 0.2 and 0.6 count 1/4 and 1/2. Their sd is 0.4 * √2 / 3 = 0.18856.
    assert score.importance == pytest.approx((0.2 + 0.75) / (1 + 0.75))
    assert score.cluster_uncertainty == pytest.approx(0.8)
    assert score.own_uncertainty == pytest.approx(1 - 0.5 * (1 - 0.37712), abs=1e-5)
    assert (phase, score.total) == ("early", pytest.approx(0.16286 + 0.52100, abs=1e-5))
    assert by_hand(cycle=2)[0] == "early"
    phase, score = by_hand(cycle=3)
    assert (phase, score.total) == ("later", pytest.approx(0.38 + 0.22328, abs=1e-5))


def test_uncertainty_grows_and_the_early_phase_ends_as_time_passes(by_hand, clock):
    seen = [by_hand(pain=3)]
    for _ in range(3):
        clock.wait(days=7)
        seen.append(by_hand())
    assert [score.own_uncertainty for _, score in seen] == pytest.approx([0, 1 / 2, 3 / 4, 7 / 8])
    assert [phase for phase, _ in seen] == ["early", "early", "early", "later"]


def test_all_that_released_rules_read_is_asked_even_past_ten(cohort):
    add_scales(11, "gut")
    add_scales(3, "skin")
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0.25)
    release(study, "safety_net if max(temperature, 3d) >= 38 and age >= 50 then call")
    assert len(reasons(cohort)) == 10
    silent = 'safety_net if total(gut) >= 30 and note contains "blood" then call'
    release(study, f"{silent}\nif change(wellbeing) <= -20 then monitor", State.SILENT)
    assert reasons(cohort) == {
        "temperature": "safety_net",
        **dict.fromkeys([*(f"gut{n:02}" for n in range(11)), "note", "wellbeing"], "rule"),
    }


def test_a_symptom_is_asked_whole_when_a_rule_reads_one_attribute(cohort, pages, member):
    names = [f"PROCTCAE_17{part}_SCL" for part in "ABC"]
    diary = [("P00", 0, name, 2) for name in names]
    import_files(by=OPERATOR, name="ward", files=make_files(diary))
    release(create_study(by=OPERATOR, cohort=cohort), "if PROCTCAE_17B_SCL >= 3 then call")
    first = next_questions(cohort, "P30").questions[0]
    assert (first.required, [part.variable for part in first.parts]) == (True, names)
    page = pages(member("nurse")).get(f"/patients/{cohort.patients.first().pk}/enter/")
    area, fields = page.context["entry"].by_area()[0]
    assert (area, [field.label[-8:] for field in fields]) == (
        "Stomach and bowels",
        ["(0 to 4)"] * 3,
    )


def test_a_standard_score_needs_its_parts_and_context_is_no_question(cohort):
    files = make_files([("P00", 0, "pulse", 70)], variables=[{"variable": "pollen", **SCALE}])
    context = ("context.csv", b"date,pollen\n2024-03-01,3\n")
    import_files(by=OPERATOR, name="ward", files=[*files, context])
    rule = "if news2(pulse: pulse, temperature: temperature, 1d) >= 5 and pollen >= 2 then call"
    release(create_study(by=OPERATOR, cohort=cohort), rule)
    asked = reasons(cohort)
    assert (asked["pulse"], asked["temperature"], "pollen" in asked) == ("rule", "rule", False)


def test_a_test_is_asked_for_only_while_an_alert_waits_for_it(ward):
    assert "crp" not in reasons(ward.cohort)
    ward.report(wellbeing=20)
    assert next(iter(reasons(ward.cohort).items())) == ("crp", "test")
    assert "crp" not in reasons(ward.cohort, "P31")
    ward.report(crp=5)
    assert "crp" not in reasons(ward.cohort)


def test_a_severe_symptom_is_asked_again_until_it_eases(unwatched):
    add_scales(20, "skin")
    unwatched.report(days_ago=1, skin19=8)
    assert next(iter(reasons(unwatched.cohort).items())) == ("skin19", "severe")
    unwatched.report(skin19=0)
    assert reasons(unwatched.cohort)["skin19"] == "recent"
    unwatched.clock.wait(days=60)
    unwatched.report(skin19=0)
    assert "skin19" not in reasons(unwatched.cohort)


def test_severe_symptoms_are_asked_also_when_the_rules_fill_every_place(unwatched):
    add_scales(10, "gut")
    add_scales(3, "skin")
    unwatched.study = create_study(by=OPERATOR, cohort=unwatched.cohort)
    unwatched.release("if total(gut) >= 30 then call")
    unwatched.report(days_ago=1, gut00=9, skin00=7, skin01=6, skin02=10)
    by_rule = {f"gut{n:02}": "rule" for n in range(10)}
    assert reasons(unwatched.cohort) == by_rule | {"skin00": "severe", "skin02": "severe"}
    unwatched.report(skin00=2, skin02=2)
    assert reasons(unwatched.cohort) == by_rule


def test_a_device_gets_questions_and_no_sign_of_the_readings(ward, api):
    use(ward.cohort, attributes=["tumour"])
    code = "ward 3/Müller & 7?"
    ward.report(code, diarrhea=93)
    device, nurse = (api(user) for user in (ward.device, ward.nurse))
    known, unknown = (device.get(NEXT, {"patient": each}).json() for each in (code, "nobody"))
    assert known == unknown | {"patient": code}
    assert {q["key"]: q["reason"] for q in known["questions"]} == {
        "diarrhea": "chosen",
        **dict.fromkeys(["pain", "temperature", "wellbeing"], "rule"),
    }
    assert not ward.cohort.patients.filter(code="nobody").exists()
    assert nurse.get(NEXT, {"patient": code}).json()["questions"][-1]["reason"] == "severe"
    assert (AuditRecord.objects.first().action, AuditRecord.objects.first().author) == (
        "viewed",
        "nurse",
    )
    assert [nurse.get(NEXT, {"patient": p}).json()["cluster"] for p in ("P00", "P03")] == [1, 2]
    for query in ({}, {"patient": " "}, {"patient": "a\0"}, {"patient": "x" * 5000}):
        assert device.get(NEXT, query).status_code == 400


def test_a_cohort_with_nothing_in_it_has_no_questions(db):
    assert next_questions(Cohort.objects.create(name="empty"), "new").questions == []


def test_the_number_of_queries_is_the_same_for_any_diary(ward):
    use(ward.cohort, attributes=["age"])

    def queries(code):
        with CaptureQueriesContext(connection) as made:
            next_questions(ward.cohort, code)
        return len(made)

    before = queries("nobody")
    add_scales(30, "skin")
    ward.report(**{f"skin{n:02}": 3 for n in range(30)})
    assert queries("P30") == before <= 12


def test_a_set_up_is_fitted_replayed_and_then_used_by_api(unwatched, api, member):
    client, cohort = api(member("scientist")), unwatched.cohort
    started = client.post(FIT, {"attributes": ["tumour", "sex"], "length": 1})
    assert started.status_code == 202
    fit_questions(started.json()["id"])
    path = f"/api/v1/questionnaires/{Job.objects.get().result['questionnaire']}/"
    stored = client.get(path).json()
    assert [profile["patients"] for profile in stored["fit"]["profiles"]] == [20, 10, 10]
    # The only severe symptoms are eight patients' pain on one day.
    replay = stored["replay"]
    shares = {each["way"]: each["share"] for each in replay["lists"]}
    assert (replay["severe"], replay["rows"], replay["length"]) == (8, 1200, 1)
    assert (shares["fixed"], shares["random"]) == (1, pytest.approx(1 / 3))
    fixed = replay["lists"][1]
    assert fixed["interval"] == {"low": pytest.approx(0.025 ** (1 / 8)), "high": 1}
    assert not re.search(r"P\d\d", str(stored))

    assert len(reasons(cohort)) == 3
    assert api(unwatched.nurse).post(f"{path}use/").status_code == 403
    assert client.post(f"{path}use/").json()["in_use"]
    assert len(reasons(cohort)) == 1
    use(cohort, length=2)
    assert len(reasons(cohort)) == 2
    client.post(f"{path}use/")
    client.post(f"{path}stop/")
    assert len(reasons(cohort)) == 3
    actions = AuditRecord.objects.filter(target__startswith="questionnaire", by__isnull=False)
    assert [each.action for each in actions.reverse()] == [
        "fitted",
        *["began using"] * 2,
        "stopped using",
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"attributes": ["tumor"]}, "The nearest is “tumour”"),
        ({"attributes": ["pain"]}, "no number or category of a patient"),
        ({"clusters": 2}, "Choose the attributes"),
        ({"groups": ["vital"]}, "no group with a symptom scale"),
        ({"cycle_variable": "age"}, "no number in the diary"),
        ({"early_weight": 1.5}, "from 0 to 1"),
        ({"half_life_days": "nan"}, "half_life_days"),
        ({"lenght": 5}, "The nearest is “length”"),
    ],
)
def test_a_faulty_set_up_is_refused_at_once(api, member, body, message):
    answer = api(member("scientist")).post(FIT, body)
    assert (answer.status_code, Job.objects.count()) == (400, 0)
    assert message in answer.content.decode()


def test_more_clusters_than_the_patients_allow_are_refused(cohort):
    assert "Choose 2" in use(cohort, attributes=["sex"], clusters=3).message
    assert not Questionnaire.objects.exists()


def test_the_pages_fit_show_and_use_a_set_up(ward, pages, reviewer):
    client, path = pages(reviewer), "/cohorts/ward/questions/"
    page = client.get(path, {"patient": "P30"})
    assert "asked 4 questions: 3 for the released rules, and 1 chosen" in page.text
    assert "Never answered." in page.text
    form = {name: value for name, value in page.context["form"].initial.items() if value}
    waiting = client.post(path, form | {"attributes": ["tumour"]}, follow=True)
    assert "Waiting for a worker" in waiting.text
    fit_questions(Job.objects.get().pk)
    result = client.get(waiting.request["PATH_INFO"], follow=True)
    assert "100% of severe symptoms, not clearly different from a fixed list's" in result.text
    assert "Tumour: 100% colon" in result.text
    client.post(result.request["PATH_INFO"], {"use": ""})
    assert "in cluster 2" in client.get(path, {"patient": "P03"}).text
    assert pages(ward.nurse).get(path).status_code == 403


def test_the_nurse_sees_the_questions_first_and_loses_nothing_when_they_change(ward, pages):
    add_scales(20, "skin")
    ward.report(days_ago=1, skin19=8)
    nurse, patient = pages(ward.nurse), ward.cohort.patients.get(code="P30")
    path = f"/patients/{patient.pk}/enter/"
    text = nurse.get(path).text
    order = ["A released rule needs it.", "Skin19 (0 to 10)", "Anything else", "Crp", "Skin18"]
    assert sorted(order, key=text.index) == order
    assert "Severe when last answered." in text
    field = f"value-{ward.cohort.variables.get(name='skin00').pk}"
    assert f'name="{field}"' in text
    ward.report(skin00=0)
    assert "skin00" not in reasons(ward.cohort)
    nurse.post(path, {"step": "enter", "time": f"{NOON:%Y-%m-%dT11:00}", field: "9"})
    assert patient.readings.filter(variable__name="skin00", number=9).exists()
