"""The folder format, as people save it."""

import gzip

import pytest

from tests.patients.reading import errors, read, readings

HEAD = "patient,time,variable,value\n"
CLEAN = HEAD + "P1,2024-03-01,Übelkeit,38.5\nP2,2024-03-13,Übelkeit,4\n"
CLEAN_READINGS = [("P1", "2024-03-01", "Übelkeit", 38.5), ("P2", "2024-03-13", "Übelkeit", 4)]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        gzip.compress(CLEAN.encode()),
        "Diary export\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(HEAD, " Patient , TIME,Variable,Value\n"),
        "," + CLEAN.replace("\nP1", "\n0,P1").replace("\nP2", "\n1,P2"),
        "patient;time;variable;value\nP1;01.03.2024;Übelkeit;38,5\nP2;13.03.2024;Übelkeit;4\n",
        HEAD + "P1,3/1/2024,Übelkeit,38.5\nP2,3/13/2024,übelkeit,4\n",
        HEAD + 'P1,1 Mar 2024,Übelkeit,38.5\nP2,"March 13, 2024",Übelkeit,4\n',
    ],
)
def test_a_file_saved_another_way_reads_as_the_clean_one(saved):
    assert readings(saved) == CLEAN_READINGS


def test_utf_8_is_never_taken_for_windows_1252():
    assert readings("id,day,x\nÜ 2,0,1\nÜ 2,1,1\n")[0][0] == "Ü 2"


def test_dates_that_prove_no_order_name_the_option():
    diary = HEAD + "P1,03/04/2024,pain,1\n"
    (problem,) = errors(diary)
    assert (problem.line, problem.column) == (2, "time")
    assert "--date-order" in problem.message
    assert readings(diary, date_order="dmy")[0][1] == "2024-04-03"
    assert readings(diary, date_order="mdy")[0][1] == "2024-03-04"


def test_a_mark_that_may_set_off_thousands_names_the_option():
    diary = "patient;time;variable;value\nP1;2024-03-01;steps;1,234\n"
    assert "--decimal" in errors(diary)[0].message
    assert readings(diary, decimal="comma")[0][3] == 1.234
    assert readings(diary, decimal="point")[0][3] == 1234


def test_an_unquoted_decimal_comma_is_never_cut_to_its_whole_part():
    assert [p.line for p in errors(HEAD + "P1,2024-03-01,temperature,38,5\n")] == [2]


def test_ids_and_categories_stay_text():
    found = readings(HEAD + "001,2024-03-01,cough,None\n1,2024-03-01,cough,Mild\n")
    assert [(patient, value) for patient, _, _, value in found] == [("001", "None"), ("1", "Mild")]


def test_a_note_is_stored_as_typed():
    diary = HEAD + 'P1,2024-03-01,note,"She said ""ouch"", then\nslept"\n'
    assert readings(diary)[0][3] == 'She said "ouch", then\nslept'


def test_a_late_evening_in_utc_is_the_next_day_in_zurich():
    assert (
        readings(HEAD + "P1,2024-03-01T23:30:00Z,pain,1\n", zone="Europe/Zurich")[0][1]
        == "2024-03-02"
    )


def test_implausible_values_are_reported_by_line_and_column():
    diary = HEAD + "P1,2024-03-01,pain,999\nP1,2024-03-01,temperature,101.3\nP1,2024-03-02,pain,9\n"
    warnings = read(
        {
            "diary.csv": diary,
            "variables.csv": "variable,unit,min,max\npain,,0,100\ntemperature,°C,,\n",
        }
    ).warnings
    assert sorted((p.line, p.column) for p in warnings) == [(2, "value"), (3, "value")]


def test_every_error_is_listed_with_the_line_on_which_it_starts():
    diary = HEAD + 'P1,2024-03-01,note,"a\nb"\nP1,soon,pain,1\n,2024-03-01,pain,2\n'
    diary += "P1,2024-03-01,pain,<5\nP9,2024-03-01,pain,3\n"
    found = [
        (p.line, p.column) for p in errors({"diary.csv": diary, "patients.csv": "patient\nP1\n"})
    ]
    assert found == [(4, "time"), (5, "patient"), (6, "value"), (7, "patient")]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (HEAD + 'P1,2024-03-01,note,"open\nP1,2024-03-02,pain,1\n', "quote"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x81", "not a text file"),
        (HEAD + "P1,2024-03-01,note," + "x" * 200_000, "characters long"),
        (HEAD[:-1] + "".join(f",c{n}" for n in range(3000)), "2,000 columns"),
        (HEAD[:-1] + ",Value\n", "Two columns"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_refused_with_the_cause(saved, cause):
    assert cause in errors(saved)[0].message
