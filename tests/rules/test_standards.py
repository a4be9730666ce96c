import json

import numpy as np
import pytest
from django.core.management import call_command

from core.errors import Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from patients.clock import Clock
from patients.curating import describe_variable
from patients.exporting import as_csv
from patients.features import feature_values
from patients.files.folder import Options, Stored, Submission, read_folder
from patients.importing import import_files
from patients.questionnaires.catalogue import questions_of
from patients.simulator.lungs import simulate_lungs
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules import tasks
from rules.comparing import options as comparing
from rules.comparing.tasks import start_comparison
from rules.editing import add_rules, copy_rule_set, write_rule_set
from rules.held_out import check_held_out
from rules.insight.cases import clause_values
from rules.language.documents import Document
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.sentences import Speaker
from rules.models import RuleSet, State
from rules.safety_nets import rules_to_keep
from rules.signoff import move
from rules.standard_drafts import create_standard
from rules.standards import Choice, ready_rules, standard_scores
from tests.alerts.ward import release
from tests.cohorts import SHARED, make_data, make_files, needs_shared

# Each band's first and last value with its points, as printed in the published tables.
EDGES = {
    "mews": {
        "systolic": "40:3 70:3 71:2 80:2 81:1 100:1 101:0 199:0 200:2 70.4:3 70.5:2",
        "pulse": "39:2 40:1 50:1 51:0 100:0 101:1 110:1 111:2 129:2 130:3 39.5:1",
        "respiration": "0:2 8:2 9:0 14:0 15:1 20:1 21:2 29:2 30:3",
        "temperature": "34.9:2 35.0:0 38.4:0 38.5:2 38.44:0 38.45:2 34.95:0",
        "consciousness": "alert:0 Voice:1 P:2 unresponsive:3",
    },
    "news2": {
        "respiration": "8:3 9:1 11:1 12:0 20:0 21:2 24:2 25:3 20.5:2",
        "spo2": "91:3 92:2 93:2 94:1 95:1 96:0 100:0",
        "oxygen": "air:0 oxygen:2 yes:2 no:0",
        "systolic": "90:3 91:2 100:2 101:1 110:1 111:0 219:0 220:3",
        "pulse": "40:3 41:1 50:1 51:0 90:0 91:1 110:1 111:2 130:2 131:3",
        "consciousness": "A:0 C:3 V:3 P:3 U:3",
        "temperature": "35.0:3 35.1:1 36.0:1 36.1:0 38.0:0 38.1:1 39.0:1 39.1:2 38.05:1 35.04:3",
    },
}
SYMPTOMS = "breathlessness sputum_colour sputum_amount cold wheeze sore_throat cough fever".split()  # noqa: SIM905
AHEAD = "if copd_3(breathlessness: pain >= 60, fever: temperature >= 38, 1d) >= 1 then call"


def checked(feature, table):
    return Document.read(f"if {feature} >= 1 then call").rules_for(table)[0]


def scores(feature, diary, **more):
    table = Table(make_data(diary, **more))
    values = feature_values(table, checked(feature, table).clauses[0].feature)
    by_row = dict(zip(values.row.tolist(), values.value.tolist(), strict=True))
    return [by_row.get(row) for row in range(len(table))]


def daily(values):
    return [("A", at, "x", value) for at, value in enumerate(values)]


@pytest.mark.parametrize(("score", "part"), [(s, part) for s in EDGES for part in EDGES[s]])
def test_each_band_begins_and_ends_where_the_table_says(score, part):
    values, points = zip(*(edge.split(":") for edge in EDGES[score][part].split()), strict=True)
    assert scores(f"{score}({part}: x, 1d)", daily(values)) == list(map(int, points))


@pytest.mark.parametrize(
    ("part", "unit", "values", "points"),
    [
        ("temperature", "°F", [95, 95.2, 100.4, 100.5, 102.2, 102.4], [3, 1, 0, 1, 1, 2]),
        ("temperature", "", [98.6, 37, 102.4], [0, 0, 2]),
        ("spo2", "", [0.96, 0.915, 96], [0, 2, 0]),
        ("systolic", "kPa", [12, 16], [3, 0]),
    ],
)
def test_readings_are_converted_to_the_unit_of_the_table(part, unit, values, points):
    variables = [{"variable": "x", "unit": unit}]
    assert scores(f"news2({part}: x, 1d)", daily(values), variables=variables) == points


def test_the_worst_reading_of_the_latest_step_is_carried_up_to_the_limit():
    diary = [
        ("A", "2024-03-01T08:00", "hr", 135),
        ("A", "2024-03-01T20:00", "hr", 70),
        ("A", 1, "t", 39.5),
        ("A", 2, "t", 37),
        *[("A", at, "pain", 1) for at in (3, 5)],
        ("B", 5, "pain", 1),
    ]
    parts = "(pulse: hr, temperature: t, 3d)"
    assert scores(f"news2{parts}", diary) == [3, 5, 3, 0, None, None]
    assert scores(f"news2_single{parts}", diary) == [3, 3, 3, 0, None, None]


def test_a_reading_after_an_event_counts_only_from_the_next_step():
    diary = [
        ("A", "2024-03-01T08:00", "x", 70),
        ("A", "2024-03-01T20:00", "x", 135),
        ("A", 1, "y", 1),
    ]
    assert scores("news2(pulse: x, 2d)", diary, events=[("A", "2024-03-01T12:00")]) == [0, 3]


def test_an_alert_says_what_each_part_gave_and_what_is_missing():
    table = Table(make_data([("A", 0, "pulse", 135), ("A", 1, "temp", 39.5)]))
    rule = checked("mews(temperature: temp, pulse: pulse, 2d)", table)
    assert rule_text(rule) == "if mews(pulse: pulse, temperature: temp, 2d) >= 1 then call"
    speaker = Speaker(table.variables, Vocabulary(table.clock, ()))
    [[seen]] = clause_values(table, rule, np.array([1]), speaker)
    assert seen.value == (
        "5 or more (Pulse 135 from 1 day before gives 3. Temp 39.5 gives 2. "
        "Not reported: respiratory rate, systolic pressure, consciousness)"
    )
    assert "a lower bound, without respiratory rate, systolic pressure" in seen.clause


@pytest.mark.parametrize(
    ("clause", "reason"),
    [
        *(
            (f"mews(pulse: x, 1d) {sign} 2", "not that they are well")
            for sign in ("<=", "<", "=", "!=")
        ),
        ("mews(1d) >= 2", "Write mews like this"),
        ("mews(x, 1d) >= 2", "Write mews like this"),
        ("max(pulse: x, 1d) >= 2", "Write max like this"),
        ("mews(spo2: x, 1d) >= 2", "no part “spo2”"),
        ("mews(pulse: x, pulse: kg, 1d) >= 2", "only once"),
        ("mews(pulse: x, systolic: x, 1d) >= 2", "count twice"),
        ("mews(pulse: xx, 1d) >= 2", "no variable “xx”"),
        ("mews(pulse: kg, 1d) >= 2", "not a number in /min"),
        ("mews(pulse: x > 3, 1d) >= 2", "takes no threshold"),
        ("mews(consciousness: x, 1d) >= 2", "Say when it is abnormal"),
        ("mews(consciousness: mood, 1d) >= 2", "the answer “sleepy”"),
        ("mews(pulse: x, 12h) >= 2", "whole number"),
    ],
)
def test_a_score_that_could_mislead_is_refused(clause, reason):
    diary = [("A", 0, "x", 1), ("A", 0, "kg", 1), ("A", 0, "mood", "sleepy")]
    table = Table(make_data(diary, variables=[{"variable": "kg", "unit": "kg"}]))
    with pytest.raises(Refusal, match=reason):
        Document.read(f"if {clause} then call").rules_for(table)


def test_the_five_copd_definitions_on_a_diary_worked_out_by_hand():
    # Major and minor symptoms, day by day.
    days = [(0, 0), (0, 0), (1, 1), (2, 0), (1, 2), (1, 3), (2, 2), (0, 5), (0, 0), (0, 4), (3, 2)]
    diary = [
        ("A", at, name, int(name in SYMPTOMS[:major] + SYMPTOMS[3 : 3 + minor]))
        for at, (major, minor) in enumerate(days)
        for name in SYMPTOMS
    ]
    found = standard_scores(Table(make_data(diary)))
    assert {each.name: np.flatnonzero(each.fires).tolist() for each in found} == {
        "copd_1": [3, 6, 10],
        "copd_2": [7, 10],
        "copd_3": [2],
        "copd_4": [4],
        "copd_5": [5, 6, 7, 9, 10],
    }
    assert [each.looks_ahead for each in found] == [False, False, True, True, True]
    assert found[1].risk.tolist() == [sum(day) for day in days]


def test_mews_grades_a_glasgow_score():
    glasgow, unit = daily([15, 14, 11, 10, 7, 6, 3]), [{"variable": "x", "unit": "points"}]
    assert scores("mews(consciousness: x < 15, 1d)", glasgow, variables=unit) == [
        0,
        1,
        1,
        2,
        2,
        3,
        3,
    ]
    assert scores("news2(consciousness: x < 15, 1d)", glasgow) == [0, 3, 3, 3, 3, 3, 3]


def test_variables_are_proposed_by_name_label_and_unit():
    diary = [("A", 0, name, 14) for name in ("v1", "pulse", "Resp Rate", "GCS", "pulse_pressure")]
    variables = [
        {"variable": "v1", "label": "Systolic blood pressure", "unit": "mmHg"},
        {"variable": "pulse", "unit": "kg"},
    ]
    table = Table(make_data(diary, variables=variables))
    assert rule_text(ready_rules("mews", table)[0]) == (
        "if mews(respiration: `Resp Rate`, systolic: v1, consciousness: GCS < 15, 3d) "
        ">= 5 then visit"
    )
    with pytest.raises(Refusal, match="never alert without more of: respiratory rate, systolic"):
        ready_rules("mews", table, {"systolic": Choice(), "respiration": Choice()})


@needs_shared
def test_sepsis_has_both_scores_with_no_set_up():
    table = Table(read_folder(SHARED / "sepsis", "1h"))
    found = standard_scores(table)
    assert [(s.name, s.missing) for s in found] == [
        (n, ("consciousness",)) for n in ("mews", "news2")
    ]
    assert all(len(s.risk) == len(table) and np.isfinite(s.risk).all() for s in found)


def test_the_page_and_the_api_make_the_same_draft(study, reviewer, pages, api):
    url = f"/studies/{study.pk}/standards/"
    assert "No standard score can alert" in pages(reviewer).get(url).text
    assert "is not a duration" in pages(reviewer).post(url, {"limit": "soon"}).text
    pages(reviewer).post(url, {"name": "news2", "pulse": "pain", "limit": "2d"})
    body = {"parts": {"pulse": {"variable": "pain"}}, "limit": "2d"}
    offers = api(reviewer).post(f"/api/v1/studies/{study.pk}/score-standards/", body).json()
    made = api(reviewer).post(f"/api/v1{url}", body | {"name": "news2"})
    parts = "(pulse: pain, temperature: temperature, 2d)"
    expected = [f"if news2{parts} >= 5 then visit", f"if news2_single{parts} >= 3 then call"]
    assert made.status_code == 201
    assert [[rule["text"] for rule in s.latest().rules] for s in RuleSet.objects.all()] == [
        expected
    ] * 2
    assert offers[1]["rules"] == expected
    for wrong in ({"name": "sofa"}, {"name": "mews", "parts": {"toes": {"variable": "pain"}}}):
        assert api(reviewer).post(f"/api/v1{url}", wrong).status_code == 400


def test_what_needs_tomorrow_is_labelled_wherever_it_is_scored(
    study, reviewer, pages, api, tmp_path, capsys
):
    rule_set = write_rule_set(by=reviewer, study=study, rules=AHEAD)
    calls, here = api(reviewer), f"/api/v1/rule-sets/{rule_set.pk}/"
    assert calls.post(f"/api/v1/studies/{study.pk}/score/", {"rules": AHEAD}).json()["upper_bound"]
    assert calls.get(here).json()["development"]["upper_bound"]
    assert calls.post(f"{here}check/").json()["upper_bound"]
    assert "Upper bound" in pages(reviewer).get(study.get_absolute_url()).text
    for tab in ("", "cases/", "verdicts/", "history/", "sign-off/", "report/"):
        assert (
            "figures are an upper bound"
            in pages(reviewer).get(f"/rule-sets/{rule_set.pk}/{tab}").text
        )
    (tmp_path / "rules.txt").write_text(AHEAD)
    call_command("score", "ward", tmp_path / "rules.txt", "--json")
    assert json.loads(capsys.readouterr().out)["upper_bound"]


def test_what_needs_tomorrow_is_never_submitted_or_learned_from(study, draft, reviewer):
    chosen = {"breathlessness": Choice("pain", ">= 60")}
    ready = create_standard(by=reviewer, study=study, name="copd_3", chosen=chosen)
    nested = parse_rule(AHEAD.replace("if ", "if (pain >= 1 or ").replace(" then", ") then"))
    add_rules(by=reviewer, rule_set=draft, rules=[nested])
    written = write_rule_set(by=reviewer, study=study, rules=ready.latest().document().as_json())
    for rule_set in (ready, draft, written, copy_rule_set(by=reviewer, rule_set=ready)):
        check_held_out(by=reviewer, rule_set=rule_set)
        with pytest.raises(Refusal, match="needs tomorrow's diary"):
            move(by=reviewer, rule_set=rule_set, to=State.SUBMITTED, reason="Please.")
    with pytest.raises(Refusal, match="need tomorrow's diary"):
        start_comparison(by=reviewer, study=study, options=comparing.Options(), rule_set=ready.pk)
    with pytest.raises(Refusal, match="cannot be a safety net"):
        parse_rule(f"safety_net {AHEAD}")
    assert len(rules_to_keep(study, draft)) == 2
    assert len(tasks.Steering().problem(study, draft.latest().active).kept) == 2


def test_a_released_score_keeps_its_variables_whatever_is_imported(cohort):
    import_files(by=OPERATOR, name="ward", files=make_files([("P00", 0, "hr", 80)]))
    study = create_study(by=OPERATOR, cohort=cohort)
    rule_set = release(study, "if mews(pulse: hr, temperature: temperature, 3d) >= 5 then call")
    import_files(by=OPERATOR, name="ward", files=make_files([("P00", 0, "heart_rate", 80)]))
    assert "pulse: hr" in rule_set.latest().rules[0]["text"]
    with pytest.raises(Refusal, match="would alter the released rules"):
        describe_variable(by=OPERATOR, variable=cohort.variables.get(name="temperature"), unit="°F")


def test_the_lung_demo_has_every_part_of_every_score_and_composite_questions():
    files = [(f"{name}.csv", as_csv(table)) for name, table in simulate_lungs().items()]
    table = Table(Submission(files, Clock(), Options(), Stored()).data)
    questions = {q.title: (q.area, len(q.parts)) for q in questions_of(table.variables)}
    assert (questions["Nausea"], questions["Anxiety"]) == (("Stomach and bowels", 2), ("Mood", 3))
    found = standard_scores(table)
    assert [(each.missing, each.fires.any()) for each in found] == [((), True)] * 7
