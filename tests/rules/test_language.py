import contextlib
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Refusal
from patients.features import Feature, Threshold
from patients.table import Table
from patients.vocabulary import Vocabulary
from rules.evaluator import any_fires
from rules.language.documents import Document
from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.sentences import Speaker
from rules.language.structure import Category, Comparison, Consequence, Rule
from tests import strategies
from tests.cohorts import make_data

ODD_NAMES = [
    "Übelkeit",
    "5-FU",
    "Endoxan®",
    "hand-foot syndrome",
    "and",
    "a`b",
    "change",
    "least",
    "#1",
]


@pytest.fixture(scope="module")
def table():
    diary = [
        ("a", 0, "fever", 38),
        ("a", 0, "wellbeing", 50),
        ("a", 0, "note", "Kein FIEBER heute"),
        ("a", 0, "endoxan", 1),
    ]
    variables = [
        {"variable": "fever", "label": "Temperature", "unit": "°C"},
        {"variable": "wellbeing", "label": "Well-being", "min": 0, "max": 100, "group": "score"},
        {"variable": "endoxan", "label": "Endoxan®", "min": 0, "max": 1, "group": "drug"},
    ]
    return Table(make_data(diary, [], {"a": {"sex": "f", "age": 60}}, variables))


def fired(text, table):
    return any_fires(Document.read(text).rules_for(table), table).tolist()


def fired_on(text, diary, **more):
    return fired(f"if {text} then call", Table(make_data(diary, **more)))


@settings(max_examples=200)
@given(strategies.rules)
def test_a_rule_round_trips_through_its_text(rule):
    assert parse_rule(rule_text(rule)) == rule


@given(
    st.text(st.characters(exclude_categories=["C"]), min_size=1) | st.sampled_from(ODD_NAMES),
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
    st.floats(allow_nan=False, allow_infinity=False),
)
def test_any_name_text_and_number_round_trip(name, text, number):
    name, text = (unicodedata.normalize("NFC", each) for each in (name, text))
    clauses = Comparison(Feature(name), Threshold(">", number)), Category(name, text)
    rule = Rule(clauses, Consequence(instruction=text))
    assert parse_rule(rule_text(rule)) == rule


@settings(max_examples=300)
@given(
    strategies.rules,
    st.integers(0, 200),
    st.integers(0, 5),
    st.text('()`",<>= 1.-adeinorfx\\', max_size=4),
)
def test_a_damaged_rule_is_read_or_refused_and_never_crashes(rule, at, cut, inserted):
    text = rule_text(rule)
    with contextlib.suppress(Refusal):
        read = parse_rule(text[:at] + inserted + text[at + cut :])
        assert parse_rule(rule_text(read)) == read


def test_rules_as_people_type_them_are_the_same_rule():
    clean = parse_rule('if change(pain) >= -2.5 and note contains "no" then call within 4h')
    assert (
        parse_rule("IF Change( pain )≥−2.50  AND note CONTAINS “no” THEN Call within 4 h # x")
        == clean
    )


def test_all_rows_of_all_patients_fire():
    assert (
        fired_on("pain >= 50", [(who, n, "pain", 60) for who in "ab" for n in (0, 1)]) == [True] * 4
    )


@pytest.mark.parametrize(
    ("sign", "holds"), [(">", False), (">=", True), ("<", False), ("<=", True)]
)
def test_the_boundary_is_exact(sign, holds):
    assert fired_on(f"temperature {sign} 38.0", [("a", 0, "temperature", "38.0")]) == [holds]


def test_what_is_not_reported_satisfies_nothing_and_is_never_zero():
    diary = [("a", 0, "pain", 5), ("a", 1, "wellbeing", 47), ("a", 2, "note", "ok")]
    assert fired_on("wellbeing <= 47", diary) == [False, True, False]
    assert fired_on("wellbeing != 1", diary) == [False, True, False]
    assert fired_on('note lacks "fever"', diary) == [False, False, True]


def test_a_morning_fever_is_not_hidden_by_a_normal_evening():
    diary = [("a", "2024-03-01 08:00", "t", 39), ("a", "2024-03-01 20:00", "t", 36.5)]
    assert fired_on("t >= 38 and t <= 37", diary) == [True]


def test_a_day_with_one_reading_is_scored_by_rules_that_name_many_variables():
    variables = [{"variable": name, "type": "number"} for name in "xyz"]
    assert fired_on(
        "x >= 1 or y >= 1 or mean(z, 3d) >= 1", [("a", 0, "y", 1)], variables=variables
    ) == [True]


def test_an_implausible_reading_fires_nothing():
    variables = [{"variable": "t", "unit": "°C"}]
    assert fired_on(
        "t >= 38", [("a", 0, "t", 101.3), ("a", 1, "t", 42.1)], variables=variables
    ) == [True]


def test_a_word_is_whole_and_of_any_case(table):
    assert fired('if note contains "fieber" then call', table) == [True]
    assert fired('if note contains "fieb" then call', table) == [False]
    assert fired('if note contains "fieber" and note lacks "kein Fieber" then call', table) == [
        False
    ]


def test_a_variable_may_be_named_with_its_own_unit_only(table):
    assert fired("if `Fever (°C)` >= 38 then call", table) == [True]
    with pytest.raises(Refusal, match="no variable"):
        fired("if `fever (°F)` >= 100 then call", table)


def test_an_empty_file_and_a_rule_with_no_clause_never_alert(table):
    assert fired("", table) == fired("# nothing\n\nif never then call", table) == [False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("if feever >= 38 then call", "Line 1: feever >= 38: .* nearest is “fever”"),
        ('\nif sex = "female" then call', "Line 2: .*no sex is “female”.* nearest is “f”"),
        ("if sex >= 1 then call", "not a number"),
        ('if fever = "high" then call', "is a number"),
        ('if note = "fieber" then call', "use contains"),
        ("if change(age) >= 1 then call", "no history"),
        ("if max(fever) >= 38 then call", r"max\(pain, 3d\)"),
        ("if max(fever, 0d) >= 38 then call", "at least one step"),
        ("if max(fever, 12h) >= 38 then call", "whole number"),
        ("if total(scores) >= 1 then call", "nearest is “score”"),
        ("if median(fever, 3d) >= 1 then call", "no feature “median”"),
        ("if fever >= 38,5 then call", "Column 15.*decimal point"),
        ("if fever >= 1e999 then call", "too large"),
        ("if fever >= 38 and age >= 1 or age <= 0 then call", "brackets"),
        ("if at least 3 of (fever >= 38, age >= 1) then call", "from 1 to 2"),
        ('if note contains "?" then call', "no word"),
        ("if fever >= 38", "ends too early"),
        ("if fever >= 38 then panic", "not a consequence"),
        ("if fever >= 38 then test", "needs a measurement"),
        ("if fever >= 38 then test sex >= 1 then call", "not a number"),
        ("if " + "at least 1 of (" * 6 + "age > 1" + ")" * 6 + " then call", "nested at most"),
        ("if " + "age > 1 and " * 1000 + "age > 1 then call", "10,000 characters"),
        ("if age > 1 then call\n" * 501, "at most 500"),
        ("# Step: 1h (hourly)\nif fever >= 38 then call", "steps of 1h"),
        ('{"rules": "if fever >= 38 then call"}', "Write JSON like"),
    ],
    ids=lambda value: value[:30],
)
def test_a_rule_that_cannot_be_judged_is_refused_with_its_cause(table, text, cause):
    with pytest.raises(Refusal, match=cause):
        Document.read(text).rules_for(table)


def test_a_file_remembers_its_step_and_events_as_text_and_as_json():
    document = Document.of(
        [parse_rule("if `5-FU` >= 1 then call")], "1d", ["Notfall, ungeplant"], "3d"
    )
    assert Document.read(document.as_json()) == document
    from_windows = Document.read("\ufeff" + document.as_text().replace("\n", "\r\n"))
    assert from_windows == replace(document, lines={4: "if `5-FU` >= 1 then call"})


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (
            "change(wellbeing) <= -20",
            "Well-being fell by 20 points or more from the patient's usual level",
        ),
        ("change(fever) > 1", "Temperature rose by more than 1 °C from the patient's usual level"),
        ("max(fever, 3d) >= 38.5", "Temperature at its highest in 3 days is 38.5 °C or more"),
        (
            "streak(fever >= 38) >= 2",
            "Temperature has been 38 °C or more for 2 or more days in a row",
        ),
        ("endoxan >= 1", "Endoxan® was taken"),
        ("days_since_event <= 14", "The time since the last visit is 14 days or less"),
        ('(sex != "f" or note contains "pain")', "Sex is not “f”, or Note mentions “pain”"),
    ],
)
def test_a_clause_reads_with_labels_and_units(table, text, sentence):
    speaker = Speaker(table.variables, Vocabulary(table.clock, ["unplanned visit"]))
    assert speaker.clause(parse_rule(f"if {text} then call").clauses[0]) == sentence
