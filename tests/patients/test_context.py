import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.errors import Conflict, Refusal
from core.rights import OPERATOR
from evaluation.actions import create_study
from evaluation.assessment.groups import groups_in, plan
from evaluation.frozen import open_study
from patients.clock import Clock
from patients.exporting import export_cohort
from patients.features import feature_values
from patients.files.folder import Options, Stored, Submission
from patients.importing import import_files
from patients.loading import load_cohort
from patients.models import Cohort, Import
from patients.table import Table
from patients.undoing import undo_import
from patients.vocabulary import Vocabulary
from rules.editing import write_rule_set
from rules.language.parser import parse_rule
from rules.language.sentences import Speaker
from tests.cohorts import make_files

WEEKS = "2024-03-04,10\n2024-03-11,20\n"


def table_of(context, times, step="1d", zone="UTC", name="context.csv", **options):
    files = [*make_files([("A", at, "pain", 1) for at in times]), (name, context.encode())]
    return Table(Submission(files, Clock(step, zone), Options(**options), Stored()).data)


def seen(table, feature="x"):
    values = feature_values(table, parse_rule(f"if {feature} > 0 then call").clauses[0].feature)
    return [values.value[values.row == row].tolist() for row in range(len(table))]


def send(text, name="ward"):
    outcome = import_files(by=OPERATOR, name=name, files=[("context.csv", text.encode())])
    return Import.objects.filter(pk=outcome.import_id).first()


def test_a_day_joins_its_rows_and_makes_none():
    table = table_of("Datum;x (°C)\n01.03.2024;-3,5\n02.03.2024;4\n13.03.2024;9\n", [0, 2, 12])
    assert seen(table) == [[-3.5], [], [9]]
    assert table.history("x").value.tolist() == [-3.5, 9]
    assert (table.variables["x"].group, table.variables["x"].unit) == ("context", "°C")


def test_its_history_is_the_calendars_and_not_the_diarys():
    table = table_of("date,x\n2024-03-01,1\n2024-03-02,2\n2024-03-03,6\n2024-03-06,50\n", [2, 3])
    assert seen(table, "mean(x, 3d)") == [[3], [4]]
    assert seen(table, "ago(x, 2d)") == [[1], [2]]
    assert seen(table, "last(x, 2d)") == [[6], [6]]
    assert seen(table, "change(x)") == [[5], []]


@pytest.mark.parametrize("written", ["2024-03-30", "2024-03-30 00:00:00", "2024-03-30T00:00:00Z"])
def test_an_hourly_row_sees_a_days_value_once_the_day_is_over(written):
    hours = ["2024-03-30T23:30", "2024-03-31T00:10", "2024-03-31T23:30", "2024-04-01T01:30"]
    assert seen(table_of(f"date,x\n{written},7\n", hours, "1h", "Europe/Zurich")) == [
        [],
        [7],
        [7],
        [],
    ]


def test_a_timed_value_holds_from_its_step_until_the_next():
    context = "date,time,x\n2024-03-01,09:00,1\n2024-03-01,12:00,2\n"
    hours = [f"2024-03-01T{hour}:30" for hour in ("08", "09", "11", "12")]
    assert seen(table_of(context, hours, "1h")) == [[], [1], [1], [2]]
    assert seen(table_of(context, [0, 1])) == [[1, 2], []]


@pytest.mark.parametrize(
    "context",
    [
        f"date,x\n{WEEKS}",
        "week,x\n2024-W10,10\n2024-W11,20\n",
        "week_ending,x\n2024-03-10,10\n2024-03-17,20\n",
    ],
)
def test_a_week_is_known_on_its_last_day_and_holds_for_seven(context):
    # Days 9 and 16 are the Sundays 10 and 17 March.
    assert seen(table_of(context, [3, 8, 9, 15, 16, 22, 23])) == [
        [],
        [],
        [10],
        [10],
        [20],
        [20],
        [],
    ]


@pytest.mark.parametrize(
    ("dates", "period"),
    [("03-07 03-15 03-21", "7d"), ("01-01 02-01 03-01", "31d"), ("03-01 03-08 03-09", "1d")],
)
def test_the_spacing_of_the_dates_gives_the_period(dates, period):
    context = "published,x\n" + "".join(f"2024-{date},1\n" for date in dates.split())
    assert table_of(context, [0]).variables["x"].period == period


def test_any_file_is_context_once_a_column_has_that_role():
    context = "day,station,x,y\n2024-03-01,N,1,2\n"
    table = table_of(context, [0], name="weather.csv", columns={"x": "context"})
    assert (seen(table), seen(table, "y")) == ([[1]], [[2]])
    assert "station" not in table.variables


@pytest.mark.parametrize(
    ("context", "reason"),
    [
        ("date,pain\n2024-03-01,1\n", "“pain” is a variable of the patients"),
        ("date,x\n2024-03-01,1\n2024-03-01,2\n", "line 2, column x: “1” differs"),
        ("date,x\n2024-03-01,1\n2024-03-02,2\n2024-03-03,warm\n", "line 4, column x"),
        ("date,x\n2024-03-01,1\n2024-03-02,1\n2024-02-30,2\n", "line 4, column date"),
        ("week,x\n2024-W10,1\n2024-W11,1\n2024-W54,2\n", "line 4, column week"),
        ("date,x\n2024-03-01,1\n,2\n", "line 3, column date"),
        ("date,x\n03/04/2024,1\n", "order"),
        ("x,y\n1,2\n", "Context needs one column"),
        ("date,sky\n2024-03-01,blue\n", "a column of numbers"),
    ],
)
def test_faults_are_named(context, reason):
    with pytest.raises(Refusal, match=reason):
        table_of(context, [0])


def test_a_later_value_replaces_one_until_it_is_undone_and_a_study_keeps_its_own(cohort):
    first = send("date,x\n2024-03-01,1\n2024-03-02,2\n")
    assert send("date,x\n2024-03-01,1\n") is None
    study = create_study(by=OPERATOR, cohort=cohort)
    second = send("date,x\n2024-03-01,1\n2024-03-02,5\n")
    assert second.counts["context_values"] == 1
    assert load_cohort(cohort).context["number"].tolist() == [1, 5]
    with pytest.raises(Conflict):
        undo_import(by=OPERATOR, source=first)
    undo_import(by=OPERATOR, source=second)
    assert load_cohort(cohort).context["number"].tolist() == [1, 2]
    undo_import(by=OPERATOR, source=first)
    assert not cohort.variables.filter(name="x").exists()
    assert seen(open_study(study).table)[:3] == [[1], [2], []]


def test_a_weekly_variable_stays_weekly_line_by_line_and_through_an_export(cohort):
    send(f"date,x\n{WEEKS}")
    send("date,x\n2024-03-18,30\n")
    send("time,y\n2024-03-01T09:00,-1.5\n")
    import_files(by=OPERATOR, name="copy", files=export_cohort(by=OPERATOR, cohort=cohort))
    old, new = (load_cohort(Cohort.objects.get(name=name)) for name in ("ward", "copy"))
    assert seen(Table(new))[22:24] == [[20], [30]]
    pd.testing.assert_frame_equal(old.context, new.context)
    assert [new.variables[name].period for name in "xy"] == ["7d", "1h"]


def test_a_diary_cannot_take_the_name_and_the_pages_show_it(cohort, member, pages):
    send("date,x\n" + "".join(f"2024-03-{n:02},{n if n < 28 else 9000}\n" for n in range(1, 29)))
    with pytest.raises(Refusal, match="belongs to no patient"):
        import_files(by=OPERATOR, name="ward", files=make_files([("P00", 0, "x", 1)]))
    client = pages(member("scientist"))
    assert "1 variable of context" in client.get("/cohorts/ward/variables/").text
    assert "9,000" in client.get("/cohorts/ward/quality/").text


def test_a_rule_on_context_is_edited_and_shown_on_a_patient(cohort, reviewer, pages):
    send("date,x\n2024-03-01,1\n2024-03-02,5\n")
    study = create_study(by=OPERATOR, cohort=cohort, holdout=0)
    rules = "if max(x, 2d) >= 5 then call\nif news2(temperature: temperature, 1d) >= 1 then call"
    here, client = (
        write_rule_set(by=reviewer, study=study, rules=rules).get_absolute_url(),
        pages(reviewer),
    )
    assert (
        "X at its highest in 2 days"
        in client.post(f"{here}edit/", {"do": "open", "key": 1, "version": 1}).text
    )
    assert "Temperature 38.5 °C gives 1" in client.get(f"{here}patient/?patient=P00").text


def test_context_comes_by_api(cohort, member, api):
    file = SimpleUploadedFile("context.csv", f"date,x\n{WEEKS}".encode())
    answer = api(member("scientist")).post(
        "/api/v1/cohorts/ward/imports/", {"files": [file]}, format="multipart"
    )
    assert answer.json()["context_values"] == 2


def test_a_change_in_context_is_not_called_the_patients():
    table = table_of("date,frost\n2024-03-01,1\n", [0])
    speaker = Speaker(table.variables, Vocabulary(table.clock, ["visit"]))
    (clause,) = parse_rule("if change(frost) <= -3 then call").clauses
    assert speaker.clause(clause) == "Frost fell by 3 or more from its usual level"
    assert speaker.feature(clause.feature) == "Frost, change from its usual level,"


def test_context_is_part_of_an_assessment_only_when_named():
    variables = [{"variable": name, "group": name} for name in ("mood", "pain")]
    files = make_files([("A", 0, "mood", 1), ("A", 0, "pain", 1)], variables=variables)
    files.append(("context.csv", b"date,frost\n2024-03-01,1\n"))
    table = Table(Submission(files, Clock(), Options(), Stored()).data)
    offered = groups_in(table, table.where([0]))
    assert plan(offered, [], []).unused == ["context"]
    assert [group.name for group in plan(offered, [], ["context"]).always] == ["context"]
