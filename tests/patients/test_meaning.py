"""Tables whose headings, names or cells are easily taken for something else."""

from datetime import date

import pytest

from tests.patients.reading import errors, events, read, readings, workbook


@pytest.mark.parametrize("name", ["status", "relapse", "type", "time", "date", "Weight (kg)"])
def test_the_folders_list_of_patients_may_come_first_by_itself(name):
    data = read({"patients.csv": f"patient,ecog,{name}\nA,1,1\nB,2,0\n"}).data
    assert list(data.patients.columns) == ["followup_end", "ecog", name]
    assert (len(data.readings), len(data.events)) == (0, 0)


@pytest.mark.parametrize("name", ["adverse_events.csv", "prevention.csv", "outpatients.csv"])
def test_a_diary_is_no_list_for_a_word_in_its_name(name):
    files = {
        name: "id,Date completed,pain\nA,2024-03-01,1\n",
        "events.csv": "patient,time,type\nA,2024-03-02,visit\n",
    }
    assert readings(files) == [("A", "2024-03-01", "pain", 1)]
    assert events(files) == [("A", "2024-03-02", "visit")]


def test_a_list_of_events_may_hold_a_number():
    assert len(events({"study_events.csv": "id,date,cost\nA,2024-03-01,900\n"})) == 1


def test_admissions_with_further_columns_are_events_and_no_facts_known_from_the_start():
    table = "Patient,DOB,Admission date,Reason,Ward\nA,1960-01-01,2024-03-04,fever,3B\n"
    assert events({"admissions.csv": table}) == [("A", "2024-03-04", "fever")]


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Date (dd/mm/yyyy),Time (24h)", "03/04/2024,20:30", "2024-04-03 20:30"),
        ("Date (mm/dd/yyyy),Time", "03/04/2024,8:30 p.m.", "2024-03-04 20:30"),
        ("timestamp_utc", "2024-03-01 23:30", "2024-03-02 00:30"),
        ("Timestamp (UTC)", "2024-03-01 23:30+01:00", "2024-03-01 23:30"),
        ("date,Time (UTC)", "2024-03-01,11:30 PM", "2024-03-02 00:30"),
        ("date,time", "2024-03-01,12 am", "2024-03-01 00:00"),
        ("date,time,AM/PM", "2024-03-01,8:30,PM", "2024-03-01 20:30"),
        ("date,bedtime,time", "2024-03-01,23:00,8:30", "2024-03-01 08:30"),
        ("day,time", "1,8:30:00 PM", "2024-03-02 20:30"),
    ],
)
def test_a_time_is_read_as_its_headings_say(headings, cells, expected):
    table = f"id,{headings},pulse\nA,{cells},70\n"
    found = readings(table, step="1h", zone="Europe/Zurich", day_zero="2024-03-01")
    assert found[-1] == ("A", expected, "pulse", 70)


def test_dates_that_a_spreadsheet_turned_round_are_refused():
    def saved(day):
        return {"w.xlsx": workbook(S=[["id", "date", "x"], ["A", day, 1], ["A", "13/03/2024", 2]])}

    (problem,) = errors(saved(date(2024, 11, 3)))
    assert (problem.line, "swapped" in problem.message) == (2, True)
    assert readings(saved(date(2024, 3, 11)))[0][1] == "2024-03-11"


def test_each_outcome_of_a_diary_gives_events_however_yes_is_spelled():
    table = "id,day,pain,Hospitalised (y/n),emergency visit\nA,0,1,no,1\nA,1,1,yes,0\nA,2,1,Y,0\n"
    assert sorted(events(table)) == [
        ("A", "2020-01-01", "emergency visit"),
        ("A", "2020-01-02", "Hospitalised (y/n)"),
        ("A", "2020-01-03", "Hospitalised (y/n)"),
    ]


def test_a_second_outcome_is_no_reading_on_day_zero():
    table = "id,ecog,relapse,os_days,os_event\nA,1,1,10,1\nB,2,0,20,0\n"
    assert {variable for _, _, variable, _ in readings(table)} == {"ecog"}
    assert events(table) == [("A", "2020-01-11", "os_event")]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [("survived", "no yes yes"), ("censored", "0 1 1"), ("status", "2 0 1")],
)
def test_an_outcome_whose_yes_may_be_no_event_asks(heading, cells):
    a, b, c = cells.split()
    table = f"id,ecog,days,{heading}\nA,1,10,{a}\nB,2,20,{b}\nC,0,30,{c}\n"
    assert "--outcome-value" in errors(table)[0].message
    assert events(table, outcome_values=[a]) == [("A", "2020-01-11", heading)]


def test_a_stray_answer_does_not_turn_events_into_readings():
    table = "id,day,pain,admitted\nA,0,1,no\nA,1,1,yes\nA,2,1,maybe\n"
    assert errors(table)[0].line == 4


def test_study_days_across_the_table_are_no_attributes():
    assert "run across" in errors("id,Day 1,Day 2\nA,3,4\n")[0].message


def test_a_unit_needs_no_space_or_degree_sign():
    table = "id,day,temp,weight\nA,0,38.5C,70kg\nA,1,37 C,71kg\nA,2,104.0 F,\n"
    assert [value for *_, value in readings(table)] == [38.5, 70, 37, 71, 40]
    assert [value for *_, value in readings("id,day,bed\nA,0,12 C\nA,1,3F\n")] == ["12 C", "3F"]


@pytest.mark.parametrize("cell", ["120/80", "<5", "38.5°"])
def test_what_is_nearly_a_number_is_not_silently_text(cell):
    (warning,) = read(f"id,date,x\nA,2024-03-01,{cell}\n").warnings
    assert "read as text" in warning.message
