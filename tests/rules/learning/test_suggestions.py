from dataclasses import replace

import pytest

from rules.language.parser import parse_rule
from rules.language.printer import rule_text
from rules.language.structure import Rule
from rules.learning.suggestions import suggest
from tests.rules.learning.problems import diaries, make_problem


def pain_with_chills(random):
    pain, chills, rash = 10 * int(random.integers(11)), random.random() < 0.3, random.random() < 0.5
    return {"pain": pain, "chills": int(chills), "rash": int(rash)}, pain >= 70 and chills


@pytest.fixture(scope="module")
def problem():
    return make_problem(*diaries(pain_with_chills), miss_cost=3)


def offered(problem, condition):
    found = suggest(problem, parse_rule(f"if {condition} then visit"))
    return [(one.kind, rule_text(one.rule)) for one in found]


@pytest.mark.parametrize(
    ("condition", "kind", "better"),
    [
        ("pain >= 70", "add", "pain >= 70 and chills >= 1"),
        ("pain >= 90 and chills >= 1", "move", "pain >= 70 and chills >= 1"),
        ("pain >= 70 and chills >= 1 and rash > 0.5", "drop", "pain >= 70 and chills >= 1"),
        ("pain >= 70 and (chills >= 1 or rash = 1)", "drop", "pain >= 70 and chills >= 1"),
        ("at least 2 of (pain >= 20, chills >= 1)", "move", "(pain >= 70 and chills >= 1)"),
    ],
)
def test_the_edit_that_makes_the_true_rule_comes_first(problem, condition, kind, better):
    assert offered(problem, condition)[0] == (kind, f"if {better} then visit")


def test_the_true_rule_gets_no_suggestion(problem):
    assert offered(problem, "pain >= 70 and chills >= 1") == []


def test_nothing_is_offered_for_rows_that_other_rules_cover(problem):
    kept = (parse_rule("if pain >= 70 then call"),)

    assert offered(replace(problem, kept=kept), "pain >= 90 and chills >= 1") == []


def test_a_banned_variable_is_not_offered(problem):
    banned = replace(problem, banned_variables=frozenset({"chills"}))

    assert "chills" in str(offered(problem, "pain >= 70"))
    assert "chills" not in str(offered(banned, "pain >= 70"))


def test_a_rule_with_no_clause_is_offered_a_first(problem):
    assert rule_text(suggest(problem, Rule())[0].rule).split()[1] in ("pain", "chills")


@pytest.mark.parametrize(("patients", "count"), [(1, 0), (4, 1)])
def test_an_edit_that_helps_one_patient_is_not_offered(patients, count):
    diary = [(n, day, "pain", 80 if day == 0 else 0) for n in range(10) for day in range(5)]
    more = [(n % patients, 5 + n) for n in range(8)]
    events = [(n, 0) for n in range(10)] + more

    problem = make_problem(diary + [(*key, "pain", 50) for key in more], events)

    assert len(offered(problem, "pain >= 80")) == count
