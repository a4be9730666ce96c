"""Good inputs with a few words replaced, which gets further than random bytes do."""

import io
import re
import zipfile
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules.language.parser import parse_rule
from tests.fuzzing import FILES, RULES, read_files, read_rules
from tests.patients.reading import errors, read, workbook

WORD = re.compile(r'"[^",\n]*"|[\w.:+/-]+|.', re.DOTALL)
AWKWARD = [
    *"\0\r\n\t\x85\u2028 ²٣ſİß%?`'\"\\(),;=#<&",
    *("", "0", "-1", "1e308", "-1e308", "1e999", "1e-320", "NaN", "inf", "9" * 19, "9" * 5000),
    *("null", "true", "[]", "{}", "[[]]", "[null]", "[1]", '{"a":1}', '""', "e\u0301"),
    *("0d", "1min", "999999d", "٣d", "25:61", "patient", "time", "end"),
    *('"\\ud800"', '"\\u0000"', '"\\u2028"', '"e\\u0301"', '"0001-01-01T00:00:00Z"'),
    *("9999-12-31", '"9999-12-31"', "0001-01-01", "2024-03-31T02:30", "2024-03-01T08:00+99:00"),
    *("(" * 2000, "[" * 2000, "a" * 300),
]
BOOK = workbook(diary=[["patient", "time", "pain"], ["a", datetime(2024, 3, 1, 8), 3.5]])


def spoiled(text, random):
    words = WORD.findall(text)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(words))
        new = random.choice(random.choice([AWKWARD, AWKWARD, words]))
        words[at] = random.choice([new, new, new, words[at] + new])
    return "".join(words).encode()


def spoiled_workbook(random):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        chosen = random.choice(["xl/worksheets/sheet1.xml"] * 3 + ["xl/workbook.xml"])
        for name in old.namelist():
            text = old.read(name).decode()
            new.writestr(name, spoiled(text, random) if name == chosen else text)
    return b"a.xlsx\n" + out.getvalue()


def test_the_unspoiled_inputs_are_read():
    assert all(read_rules(text.encode()) for text in RULES)
    assert all(map(read_files, [*map(str.encode, FILES), b"a.xlsx\n" + BOOK]))


def test_an_escape_cannot_spell_what_a_database_refuses():
    rule = parse_rule(r'if pain > 1 then call "Caf\u0000e\u0301"')
    assert rule.consequence.instruction == "Café"
    arff = FILES[5].split("\n", 1)[1].replace("\nb,", '\n"b\\ud83d\\ude00\\ud800",')
    assert "b😀\ufffd" in read({"a.arff": arff}).data.patients.index


@pytest.mark.parametrize(("day", "time"), [("٣", "08:30"), ("3", "2d9:00")])
def test_a_day_or_time_that_only_pandas_would_read_is_refused(day, time):
    assert errors(f"ID;Datum;Uhrzeit;Pain\n1;{day};{time};3\n1;14.03.2024;09:00;4")


@settings(max_examples=300)
@given(st.sampled_from(RULES), st.randoms())
def test_a_spoiled_rule_is_refused_or_works(text, random):
    read_rules(spoiled(text, random))


@given(st.sampled_from(FILES), st.randoms())
def test_spoiled_files_are_refused_or_read(text, random):
    read_files(spoiled(text, random))


@settings(max_examples=30)
@given(st.randoms())
def test_a_spoiled_workbook_is_refused_or_read(random):
    read_files(spoiled_workbook(random))
