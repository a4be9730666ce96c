"""Tables whose headings, names or cells are easily taken for something else."""

from dataclasses import replace
from datetime import date

import pytest

from core.errors import Refusal
from patients.data import VariableInfo
from patients.files.options import Stored
from tests.patients.reading import errors, events, read, readings, workbook


@pytest.mark.parametrize("name", ["smoking_status", "type", "time", "date", "Weight (kg)"])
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


LONG_WEIGHT = "patient,time,variable,value\nA,2024-03-01,Weight (kg),70\n"
WIDE_WEIGHT = "id,date,Weight (kg)\nA,2024-03-02,71\n"


def holding(*variables):
    return Stored(variables={v.name: replace(v, id=n) for n, v in enumerate(variables, 1)})


@pytest.mark.parametrize(
    ("files", "stored", "name"),
    [
        ({"a.csv": LONG_WEIGHT, "b.csv": WIDE_WEIGHT}, Stored(), "Weight"),
        ({"a.csv": WIDE_WEIGHT, "b.csv": LONG_WEIGHT}, Stored(), "Weight"),
        (LONG_WEIGHT, Stored(), "Weight (kg)"),
        (LONG_WEIGHT, holding(VariableInfo("Weight", unit="kg")), "Weight"),
        (WIDE_WEIGHT, holding(VariableInfo("Weight (kg)")), "Weight (kg)"),
        (WIDE_WEIGHT.replace(" (kg)", "[KG]"), holding(VariableInfo("Weight (kg)")), "Weight (kg)"),
    ],
)
def test_a_name_with_a_unit_is_one_variable_in_long_and_wide_files(files, stored, name):
    assert list(read(files, stored=stored).data.variables) == [name]


def test_a_unit_in_a_long_files_name_is_converted():
    pounds = LONG_WEIGHT.replace("(kg),70", "(lb),100")
    assert readings(pounds, stored=holding(VariableInfo("Weight", unit="kg")))[0][3] == 45.36


@pytest.mark.parametrize(("heading", "cell"), [("x(%)", "5"), ("x (mmHg)", "5"), ("x", "5%")])
def test_a_value_in_a_unit_does_not_join_a_variable_with_none(heading, cell):
    table = f"id,date,{heading}\nA,2024-03-01,{cell}\n"
    assert "has no unit" in errors(table, stored=holding(VariableInfo("x")))[0].message


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ("id,day,x\np1,0,1\nP1,1,1\nP1,2,1\n", 2),
        ("id,day,x\n7,0,1\n7.0,1,1\n", 3),
        ({"a.csv": "id,day,x\nP1,0,1\n", "b.csv": "id,day,y\np1,0,1\n"}, 2),
        ({"a.csv": "id,age\nP1,50\n", "b.csv": "id,sex\np1,f\n"}, 2),
    ],
)
def test_two_spellings_of_an_id_do_not_become_two_patients(files, line):
    (problem,) = errors(files)
    assert (problem.line, "looks like" in problem.message) == (line, True)


def test_a_list_of_patients_can_tell_two_spellings_apart():
    files = {"patients.csv": "patient\np1\nP1\n", "diary.csv": "id,day,x\np1,0,1\nP1,0,2\n"}
    assert [patient for patient, *_ in readings(files)] == ["p1", "P1"]


def listed(heading, cells, key="patient"):
    lines = (f"{code},{cell}\n" for code, cell in zip("ABCD", cells.split(","), strict=False))
    return {"patients.csv": f"{key},{heading}\n{''.join(lines)}"}


@pytest.mark.parametrize("beside", [{}, {"diary.csv": LONG_WEIGHT}])
@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("outcome", "died,alive"),
        ("Outcome", "ICU,home,home"),
        ("event", "1,0"),
        ("event", "unplanned visit,"),
        ("status", "2,1"),
        ("status", "alive,alive"),
        ("status", "Dead of disease,NED"),
        ("survived", "yes,no"),
        ("relapse", "0,1"),
        ("30-day mortality", "0,1"),
        ("Verlauf", "lebt,verstorben"),
    ],
)
def test_what_looks_like_an_outcome_is_no_attribute_unasked(heading, cells, beside):
    files = listed(heading, cells) | beside
    (problem,) = errors(files, leave_out=True)
    assert (problem.column, "--column NAME=ignore" in problem.message) == (heading, True)
    assert heading not in read(files, columns={heading: "ignore"}).data.variables
    for settled in (
        read(files, columns={heading: "attribute"}),
        read(files | {"variables.csv": f"variable\n{heading}\n"}),
    ):
        assert settled.data.variables[heading].is_attribute


@pytest.mark.parametrize(
    "files",
    [
        listed("status", "1,0", key="id") | {"diary.csv": LONG_WEIGHT},
        "id,day,pain,status\nA,0,1,dead\nA,1,2,dead\nB,0,1,alive\nB,1,1,alive\n",
    ],
)
def test_an_outcome_is_asked_about_outside_the_folder_format_too(files):
    assert [problem.column for problem in errors(files)] == ["status"]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [("status", "married,single,single"), ("status", "0,1,2,3"), ("name", "x,y"), ("event", "a,b")],
)
def test_the_folders_list_keeps_attributes_that_only_sound_like_something_else(heading, cells):
    found = read(listed(heading, cells))
    assert found.data.variables[heading].is_attribute
    assert "from the first day" in found.warnings[0].message


def test_a_note_is_no_outcome_for_a_word_in_it():
    assert readings("id,day,note\nA,0,dead tired\n")[0][3] == "dead tired"


def long(*names):
    lines = (f"A,2024-03-0{day},{name},{day}\n" for day, name in enumerate(names, 1))
    return f"patient,time,variable,value\n{''.join(lines)}"


@pytest.mark.parametrize(
    ("name", "slip"),
    [
        ("pain", "pain."),
        ("pain", "Pain:"),
        ("pain", "pain\u200b"),
        ("wellbeing", "well-being"),
        ("heart rate", "heart.rate"),
        ("Übelkeit", "Ubelkeit"),
    ],
)
def test_a_slip_in_a_name_does_not_become_a_second_variable(name, slip):
    for files, stored in [
        (long(slip, name, name), Stored()),
        (long(slip), holding(VariableInfo(name))),
        (f"id,date,{slip}\nA,2024-03-01,1\n", holding(VariableInfo(name))),
        ({"diary.csv": long(slip), "variables.csv": f"variable\n{name}\n"}, Stored()),
    ]:
        (problem,) = errors(files, stored=stored, leave_out=True)
        assert (problem.line, "--same-as" in problem.message) == (2, True)
        assert readings(files, stored=stored, same_as={slip: name})[0][2:] == (name, 1)
        assert readings(files, stored=stored, types={slip: "number"})[0][2:] == (slip, 1)


@pytest.mark.parametrize(
    "names", [("CD4+", "CD4-", "CD4"), ("q1.1", "q11"), ("x___1", "x____1"), ("neut %", "neut")]
)
def test_signs_that_mean_something_keep_names_apart(names):
    assert [name for _, _, name, _ in readings(long(*names))] == list(names)


def test_a_spelling_cannot_be_the_same_as_no_variable():
    with pytest.raises(Refusal, match="The nearest is “pain”"):
        read(long("pain", "pain."), same_as={"pain.": "pian"})


def test_a_slip_in_an_events_type_does_not_take_it_out_of_a_study():
    files = {"events.csv": "patient,time,type\nA,2024-03-01,visit.\n"}
    assert events(files, stored=Stored(event_types=["visit"])) == [("A", "2024-03-01", "visit")]


def test_a_study_in_patients_csv_is_read_once_its_outcome_is_named():
    files = {"patients.csv": "patient,ecog,days,status\nA,1,10,1\nB,0,20,0\n"}
    assert events(files, columns={"status": "outcome"}) == [("A", "2020-01-11", "status")]


@pytest.mark.parametrize("units", [",dd/mm/yyyy,kg,°F,0-10", "Unit,(dd/mm/yyyy),[kg],(°F),-"])
def test_a_line_of_units_under_the_headings_is_read(units):
    table = f"id,date,Weight,temp,pain\n{units}\nA,03/04/2024,70,100.4,3\n"
    assert readings(table, stored=holding(VariableInfo("temp", unit="°C"))) == [
        ("A", "2024-04-03", name, value)
        for name, value in [("Weight", 70), ("temp", 38), ("pain", 3)]
    ]


@pytest.mark.parametrize(
    "headings",
    [
        "id,date,Pressure,\n,,systolic,diastolic",
        "id,date,Pressure,Pressure\nid,date,systolic,diastolic",
        "id,date,Weight,\n,,kg,lb",
        "id,date,Weight (kg),x\n,,lb,",
        ",,Morning,Evening\nid,date,pain,pain",
        "id,date,q1,q2\nPatient ID,Day of entry,How bad is your pain?,And your sleep?",
    ],
)
def test_headings_on_two_lines_are_named_as_the_cause(headings):
    table = f"{headings}\nA,2024-03-01,120,80\n"
    rows = [line.split(",") for line in table.splitlines()]
    for files in (table, {"w.xlsx": workbook(S=rows)}):
        (problem,) = errors(files, leave_out=True)
        assert (problem.line, "two lines" in problem.message) == (2, True)


def test_a_line_of_dashes_under_the_headings_gives_no_unit():
    assert readings("id,day,x\n,,-\nA,0,1\n") == [("A", "2020-01-01", "x", 1)]


def test_a_first_line_with_no_patient_is_no_line_of_headings():
    files = {"patients.csv": "patient,sex,age\n,f,\nA,m,50\n"}
    assert [problem.message for problem in errors(files)] == ["The patient is missing."]


@pytest.mark.parametrize("headings", ["date,time", "date,Uhrzeit", "date,Entry time (hhmm)"])
@pytest.mark.parametrize("cell", ["0830", "830", "8.30", "8h30", "08.30 Uhr", "8.30 am"])
def test_a_time_of_day_needs_no_colon(headings, cell):
    table = f"id,{headings},x\nA,2024-03-01,{cell},1\n"
    assert readings(table, step="1h") == [("A", "2024-03-01 08:30", "x", 1)]


def test_a_time_of_day_before_the_study_day_is_not_taken_for_it():
    assert readings("id,time,day,x\nA,0830,1,5\n") == [("A", "2020-01-02", "x", 5)]


@pytest.mark.parametrize("cell", ["8.5", "8.75", "8", "2560"])
def test_a_number_that_may_be_no_time_of_day_asks(cell):
    table = f"id,date,time,x\nA,2024-03-01,8.30,1\nA,2024-03-02,{cell},1\n"
    (problem,) = errors(table, leave_out=True)
    assert (problem.line, "--column" in problem.message) == (3, True)
    assert len(readings(table, columns={"time": "ignore"})) == 2


@pytest.mark.parametrize(
    ("heading", "cells", "more"),
    [
        ("value2", ("80", ""), [("bp value2", 80)]),
        ("severity", ("mild", "mild"), [("bp severity", "mild"), ("pain severity", "mild")]),
        ("duration", ("1", "2"), [("bp duration", 1), ("pain duration", 2)]),
        ("temperature", ("38", "38"), [("temperature", 38)]),
        ("comment", ("dizzy", "dizzy"), [("comment", "dizzy")]),
        ("valuenum", ("120", "3"), []),
        ("ref_high", ("140", "4"), []),
        ("row_id", ("1", "2"), []),
    ],
)
def test_further_values_of_a_long_table_are_read(heading, cells, more):
    table = f"id,day,variable,value,{heading}\nA,0,bp,120,{cells[0]}\nA,0,pain,3,{cells[1]}\n"
    assert sorted(line[2:] for line in readings(table)) == sorted([("bp", 120), ("pain", 3), *more])


def test_numbers_and_words_may_have_a_column_each():
    table = "id,day,variable,value_num,value_text\nA,0,pain,3,\nA,0,cough,,dry\n"
    assert [line[2:] for line in readings(table)] == [("pain", 3), ("cough", "dry")]


@pytest.mark.parametrize(
    ("heading", "no", "yes", "type"),
    [("hospitalised", "no", "yes", "hospitalised"), ("event", "", "fall", "fall")],
)
def test_an_outcome_in_a_long_table_gives_one_event(heading, no, yes, type):
    table = f"id,day,variable,value,{heading}\nA,0,x,1,{no}\nA,1,x,2,{yes}\nA,1,y,2,{yes}\n"
    assert events(table) == [("A", "2020-01-02", type)]
    assert len(readings(table)) == 3
