"""Tables in other shapes than the folder format."""

import csv
import gzip
import io
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from patients.data import VariableInfo
from patients.exporting import zipped
from patients.files import packing
from patients.files.options import Stored
from tests.patients.reading import as_files, errors, events, read, readings, workbook

WIDE = "Patient ID,Date,Pain,Cough\nA,2024-03-01,5,yes\nA,2024-03-02,,no\nB,2024-03-01,7.5,\n"
WIDE_READINGS = [
    ("A", "2024-03-01", "Pain", 5),
    ("A", "2024-03-01", "Cough", "yes"),
    ("A", "2024-03-02", "Cough", "no"),
    ("B", "2024-03-01", "Pain", 7.5),
]
ROWS = [
    ["Patient ID", "Date", "Pain", "Cough"],
    ["A", date(2024, 3, 1), 5, True],
    ["A", datetime(2024, 3, 2), None, False],
    ["B", date(2024, 3, 1), 7.5, None],
]
ARFF = """% A diary
@RELATION diary
@attribute 'Patient ID' {A,B}
@attribute Date date "yyyy-MM-dd"
@attribute Pain real
@attribute Cough {no, yes}
@data
A,'2024-03-01',5,yes
% a remark
A, "2024-03-02", ?, no
B,2024-03-01,7.5,?
"""


@pytest.mark.parametrize(
    "saved",
    [
        WIDE,
        WIDE.replace("yes", "TRUE")
        .replace("no\n", "FALSE\n")
        .replace(",,", ",NA,")
        .replace(",\n", ",n/a\n"),
        WIDE.replace(",", ";").replace("7.5", "7,5").replace("yes", "Ja").replace("no\n", "nein\n"),
        WIDE.replace("2024-03-01", "01mar2024").replace(
            "2024-03-02", '"Saturday, March 2nd, 2024"'
        ),
        WIDE.replace("\nB", "\nPatient ID,Date,Pain,Cough\nB"),
        "Patient,all\n\n" + WIDE,
        ARFF,
        workbook(Diary=ROWS),
        workbook(Diary=[["Symptom diary"], [], *([None, *row] for row in ROWS)], Empty=[]),
        workbook(About=[["Read me"], ["Made", date(2024, 5, 1)], ["By", "us", "all"]], S=ROWS),
        zipped([("x/export.csv.gz", gzip.compress(WIDE.encode())), ("__MACOSX/._a.csv", b"\0")]),
    ],
    ids=range(11),
)
def test_a_wide_table_reads_the_same_however_it_is_saved(saved):
    assert readings({"export": saved}) == WIDE_READINGS


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["001", "1", "Ü 2"]),
            st.integers(0, 400),
            st.none() | st.integers(-4000, 4000).map(lambda n: n / 10),
            st.none() | st.booleans(),
        ),
        max_size=8,
    ),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    dates=st.sampled_from(["%F", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y", "%Y%m%d", "%B %d, %Y"]),
    answers=st.sampled_from([("no", "yes"), ("FALSE", "TRUE"), ("N", "Y"), ("nein", "ja")]),
    missing=st.sampled_from(["", "NA", "n/a", "-", "NULL", "."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Export\n\n"]),
    is_long=st.booleans(),
)
def test_any_spelling_gives_what_was_written(
    rows, separator, mark, dates, answers, missing, encoding, title, is_long
):
    rows = [("1", 12, 1.5, True), *rows]  # 13 March proves the order.
    lines = [["Subject", "DATE", *(["Parameter", "Result"] if is_long else ["pain", "cough"])]]
    expected = []
    for patient, offset, pain, cough in rows:
        day = date(2024, 3, 1) + timedelta(offset)
        cells = {
            "pain": missing if pain is None else str(pain).replace(".", mark),
            "cough": missing if cough is None else answers[cough],
        }
        start = [patient, day.strftime(dates)]
        lines += (
            [[*start, *cell] for cell in cells.items()] if is_long else [[*start, *cells.values()]]
        )
        expected += [(patient, str(day), "pain", pain)] * (pain is not None)
        expected += [(patient, str(day), "cough", "yes" if cough else "no")] * (cough is not None)
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(lines)
    assert readings({"export.csv": (title + text.getvalue()).encode(encoding)}) == expected


@given(
    st.sampled_from([WIDE, ARFF]),
    st.integers(0, 200),
    st.integers(0, 30),
    st.text("\n,;\"'{}%?-1aA @", max_size=5),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(text, at, lost, added):
    try:
        found = readings({"export": text[:at] + added + text[at + lost :]})
    except Refusal:
        return
    assert len(found) <= 8


def test_an_id_on_each_first_line_only_is_carried_down():
    table = "id,date,pain\nA,2024-03-01,1\n,2024-03-02,2\nB,2024-03-01,3\n,2024-03-02,4\n"
    assert [(p, v) for p, _, _, v in readings(table)] == [("A", 1), ("A", 2), ("B", 3), ("B", 4)]


def test_one_forgotten_id_is_not_given_to_the_patient_above():
    (problem,) = errors("id,date,pain\nA,2024-03-01,1\n,2024-03-02,2\nB,2024-03-01,3\n")
    assert (problem.line, problem.column) == (3, "id")


def test_names_are_not_imported_and_age_is_a_fixed_fact():
    found = read("id,name,age,date,pain\nA,X Y,61,2024-03-01,1\nA,X Y,61,2024-03-02,1\n")
    assert {name: v.is_attribute for name, v in found.data.variables.items()} == {
        "age": True,
        "pain": False,
    }
    assert [w.column for w in found.warnings] == ["name"]


def test_a_separate_time_of_day_joins_its_date():
    table = "id,date,time,pulse\nA,2024-03-01,8:30,70\n"
    assert readings(table, step="1h") == [("A", "2024-03-01 08:30", "pulse", 70)]


def test_a_list_of_ticked_answers_is_no_decimal():
    table = 'id,day,triggers\nA,0,"5,9"\nA,1,"2,14,17"\nA,2,1\n'
    assert [value for *_, value in readings(table)] == ["5,9", "2,14,17", "1"]


def test_a_dash_beside_a_plus_is_a_result():
    assert [v for *_, v in readings("id,day,dipstick\nA,0,-\nA,1,++\nA,2,NA\n")] == ["-", "++"]


@pytest.mark.parametrize("last", ["Total,108", "```,"])
def test_a_line_below_the_table_is_no_patient(last):
    assert errors({"patients.csv": f"patient,age\nA,61\nB,47\n{last}\n"})[0].line == 4


@pytest.mark.parametrize(
    ("heading", "count", "options", "expected"),
    [
        ("Study day", "31", {}, "2020-02-01"),
        ("time", "-1", {}, "2019-12-31"),
        ("day", "Day 3", {"day_zero": "2024-03-01"}, "2024-03-04"),
        ("week", "2", {}, "2020-01-15"),
        ("cycle", "2", {"time_unit": "21d"}, "2020-02-12"),
        ("date", "45352", {"day_zero": "1899-12-30"}, "2024-03-01"),
    ],
)
def test_counted_times_become_dates(heading, count, options, expected):
    assert readings(f"id,{heading},pain\nA,{count},1\n", **options)[0][1] == expected


def test_study_days_count_from_each_patients_start():
    files = {
        "people.csv": "id,enrolled\nA,2024-03-01\nB,2024-05-01\n",
        "d.csv": "id,day,pain\nA,2,1\nB,2,1\n",
    }
    found = readings(files, columns={"enrolled": "start"})
    assert [day for _, day, _, _ in found] == ["2024-03-03", "2024-05-03"]


@pytest.mark.parametrize(
    ("files", "option"),
    [
        ("id,cycle,pain\nA,1,1\nA,2,2\n", "--time-unit"),
        ("id,date,pain\nA,45352,1\n", "--day-zero"),
        ("id,date,pain\nA,1.3,1\nA,13.3,1\n", "--time-unit"),
        ("id,date,pain\nA,2024,1\nA,2025,1\n", "--time-unit"),
        ("id,who,day,pain\n1,A,0,1\n2,A,1,1\n3,B,0,1\n", "NAME=patient"),
        ("id,fever,outcome\nA,1,home\nB,0,icu\nC,0,dead\n", "--outcome-value"),
        ("id,2024-03-01,2024-03-02\nA,1,2\n", "a column for the date"),
        ({"d.csv": "id,day,pain\nA,1,1\n", "events.csv": "id,date\nA,2024-03-01\n"}, "--day-zero"),
        ("id,date,pain\nA,13/03/2024,1\nA,03/14/2024,1\n", "--date-order"),
        ("id,size,days,status\nA,1,30,1\nB,2,40,2\n", "--outcome-value"),
        ("id,size,time,status\nA,1,30,1\nB,2,40,0\n", "--time-unit"),
        ("id,date,pain,died\nA,2024-03-01,1,1\nA,2024-03-02,2,1\n", "outcome_time"),
        ("id,asked,seen,pain\nA,2024-03-01,2024-03-02,1\nA,2024-03-03,2024-03-04,2\n", "NAME=time"),
        ("patient,time,variable\nA,2024-03-01,pain\n", "NAME=value"),
        ("Kürzel,date,pain\nA,2024-03-01,1\n", "NAME=patient"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(files, option):
    assert option in errors(files)[0].message


def test_an_ambiguity_cannot_be_left_out():
    assert errors("id,date,pain\nA,03/04/2024,1\nA,2024-03-01,1\n", leave_out=True)[0].line == 2


def test_leaving_out_keeps_the_sound_values_of_a_line():
    table = "id,date,pain,temperature\nA,2024-03-01,<5,39.1\nA,soon,2,37\nA,2024-03-03,3,37\n"
    assert [(p.line, p.column) for p in errors(table)] == [(2, "pain"), (3, "date")]
    assert [value for *_, value in readings(table, leave_out=True)] == [39.1, 3, 37]
    assert read(table, leave_out=True).report.faulty_lines() == 2


def test_one_row_for_each_patient_gives_a_reading_an_event_and_an_end_of_follow_up():
    table = "id,ecog,survival_days,status\nA,2,10,dead\nB,0,40,alive\n"
    assert readings(table) == [("A", "2020-01-01", "ecog", 2), ("B", "2020-01-01", "ecog", 0)]
    assert events(table) == [("A", "2020-01-11", "status")]
    assert str(read(table).data.patients.loc["B", "followup_end"].date()) == "2020-02-10"


def test_a_missing_outcome_is_not_taken_for_no_event():
    table = "id,ecog,outcome\nA,2,yes\nB,0,\nC,1,no\n"
    assert errors(table)[0].line == 3
    assert [patient for patient, *_ in readings(table, leave_out=True)] == ["A", "C"]


def test_a_daily_outcome_column_gives_events_on_its_days():
    table = "id,date,pain,hospitalised\nA,2024-03-01,1,0\nA,2024-03-02,9,1\n"
    assert events(table) == [("A", "2024-03-02", "hospitalised")]


@pytest.mark.parametrize("name", ["patients.csv", "baseline.csv"])
def test_an_outcome_in_the_list_of_patients_is_an_event_and_no_predictor(name):
    files = {name: "id,bmi,died,death_date\nA,20,yes,2024-04-01\nB,30,no,\n", "d.csv": WIDE}
    assert events(files) == [("A", "2024-04-01", "died")]
    assert list(read(files).data.patients.columns) == ["followup_end", "bmi"]


def test_a_file_of_visits_gives_events():
    files = {"d.csv": WIDE, "admissions.csv": "Patient,Admitted on,Reason\nB,2024-03-04,fever\n"}
    assert events(files) == [("B", "2024-03-04", "fever")]


def test_a_file_of_visits_that_holds_answers_is_a_diary():
    assert readings({"visits.csv": "id,date,cough\nA,2024-03-01,yes\n"})[0][2:] == ("cough", "yes")


def test_two_overlapping_exports_sent_together_double_nothing():
    march = "id,date,dose\nA,2024-03-01,400\nA,2024-03-01,400\n"
    found = readings({"march.csv": march, "april.csv": march + "A,2024-04-01,200\n"})
    assert [dose for *_, dose in found] == [400, 400, 200]


def test_a_unit_in_every_cell_still_makes_a_number():
    table = "id,day,temp,spo2,stage\nA,0,38.5 °C,95%,2c\nA,1,104 °F,88%,3c\nA,2,37°C,,\n"
    assert [value for *_, value in readings(table)] == [38.5, 95, "2c", 40, 88, "3c", 37]


@pytest.mark.parametrize(
    ("heading", "cell", "kind"),
    [("event", "admission", "admission"), ("admitted", "yes", "admitted")],
)
def test_a_diary_may_mark_only_the_days_with_an_event(heading, cell, kind):
    table = f"id,date,pain,{heading}\nA,2024-03-01,1,\nA,2024-03-02,9,{cell}\n"
    assert (events(table), len(readings(table))) == ([("A", "2024-03-02", kind)], 2)


def test_an_outcome_that_nobody_had_gives_no_event():
    assert events("id,ecog,survival_days,status\nA,2,10,0\nB,0,40,0\n") == []


def test_an_event_with_no_date_does_not_leave_its_patient_looking_well():
    table = "id,ecog,survival_days,status\nA,2,,1\nB,0,40,0\n"
    assert [patient for patient, *_ in readings(table, leave_out=True)] == ["B"]


def test_a_study_day_takes_a_time_of_day():
    assert readings("id,day,time,pulse\nA,1,8:30,70\n", step="1h")[0][1] == "2020-01-02 08:30"


def test_units_in_a_column_or_a_heading_are_converted_or_refused():
    stored = Stored({"temperature": VariableInfo("temperature", unit="°C", id=1)})
    long = "id,day,test,value,unit\nA,0,temperature,100.4,°F\nA,1,temperature,37.25,Cel\n"
    assert [value for *_, value in readings(long, stored=stored)] == [38, 37.25]
    assert readings("id,day,Temperature (°F)\nA,0,104\n", stored=stored)[0][2:] == (
        "temperature",
        40,
    )
    assert "cannot be converted" in errors(long.replace("°F", "kg"), stored=stored)[0].message
    unitless = Stored({"temperature": VariableInfo("temperature", id=1)})
    assert "has no unit" in errors(long, stored=unitless)[0].message


def test_a_new_patient_may_come_with_a_diary_but_not_as_a_respelled_id():
    stored = Stored(patients=["001"])
    assert readings("id,day,pain\n002,0,1\n", stored=stored)[0][0] == "002"
    assert "looks like “001”" in errors("id,day,pain\n1,0,1\n", stored=stored)[0].message


def test_a_number_in_a_workbook_is_never_ambiguous():
    saved = workbook(S=[["id", "day", "x"], [7, 0, 1.234], [7, 1, "2,5"]])
    assert [(p, value) for p, _, _, value in readings({"w.xlsx": saved})] == [
        ("7", 1.234),
        ("7", 2.5),
    ]


def test_sparse_arff_leaves_out_zeros_and_first_labels():
    text = "@relation r\n@attribute x numeric\n@attribute c {low,high}\n@attribute class {no,yes}\n"
    found = readings({"s.arff": text + "@data\n{0 3, 2 yes}\n{1 high}\n"})
    assert [value for *_, value in found] == [3, "low", 0, "high"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (workbook(S={"A1": "id", "XFD1048576": 1}), "stray cell"),
        (workbook(S=[["id", "day", "x"], ["A", 0, "=1+1"]]), "no saved result"),
        (workbook(S=[["id", "day", "x"], ["A", 0, 1], ["A", 1, "#DIV/0!"]]), "#DIV/0!"),
        (workbook(S=ROWS)[:-300], "damaged"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"id")))), "3 deep"),
        (zipped([("a.pdf", b"x")]), "holds no CSV"),
        ('{"a":' * 5000, "nested"),
        ('{"a":' * 101 + "1" + "}" * 101, "nested"),
        (ARFF + "B,2024-03-01\n", "each of 4"),
    ],
    ids=range(9),
)
def test_a_file_past_a_limit_or_broken_is_refused_with_the_cause(saved, cause):
    assert cause in errors({"export": saved})[0].message


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped([("a.csv", data)])])
def test_the_size_limit_holds_for_what_is_unpacked(monkeypatch, pack):
    monkeypatch.setattr(packing, "LARGEST_FILE", 10**6)
    with pytest.raises(Refusal, match="at most 1 MB"):
        packing.unpack(as_files(pack(b"0" * (10**6 + 1))))
