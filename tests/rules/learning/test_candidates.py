import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.features import Feature, Kind
from rules.evaluator import holds
from rules.language.printer import clause_text
from rules.learning.bits import unpack
from rules.learning.candidates import TrainingRows, reported_values
from tests.rules.learning.problems import NOTE, make_problem, texts

VALUES = {
    "pain": st.integers(0, 100),
    "temperature": st.sampled_from([36.666667, 37.99998, 38, 38.004, 38.5, -0.00001, 123456]),
    "stool": st.sampled_from(["Loose", "loose", "hard"]),
    "note": st.sampled_from(["No Fever", "fever, FEVER", "Übelkeit ß", "?", "ǰ İ x_y"]),
}
VARIABLES = [*NOTE, {"variable": "stool", "type": "category"}]
readings = st.one_of(*(st.tuples(st.just(name), value) for name, value in VALUES.items()))
days = st.lists(st.tuples(st.integers(0, 12), readings), min_size=6, max_size=16)


def offered(problem):
    return [clause_text(clause) for clause in TrainingRows(problem).todays_candidates().clauses]


@settings(max_examples=25, deadline=None)
@given(st.lists(days, min_size=8, max_size=10), st.sets(st.integers(0, 12)))
def test_a_candidates_bits_are_the_rows_where_the_evaluator_says_it_holds(patients, event_days):
    diary = [(f"P{n}", day, *line) for n, lines in enumerate(patients) for day, line in lines]
    attributes = {f"P{n}": {"age": 50 + n if n else "", "sex": "f"} for n in range(len(patients))}
    events = [("P1", day) for day in event_days]
    problem = make_problem(diary, events, attributes, VARIABLES, held_out=["P2"])
    rows = TrainingRows(problem)
    parts = [rows.todays_candidates()]
    if "pain" in problem.table.variables:
        parts.append(rows.comparisons(Feature("pain", Kind.CHANGE), lambda _: np.array([-20, 5.5])))
    candidates = rows.join(parts)

    assert sorted(rows.index) == np.flatnonzero(problem.rows).tolist()
    for clause, mask in zip(candidates.clauses, unpack(candidates.bits, len(rows)), strict=True):
        assert mask.tolist() == holds(clause, problem.table)[rows.index].tolist(), clause


def test_thresholds_are_values_that_an_instrument_shows():
    problem = make_problem([("A", 0, "temperature", 37.99998), ("A", 1, "temperature", 36.6)])

    assert offered(problem) == [
        "temperature >= 38",
        "temperature >= 36.6",
        "temperature <= 36.6",
        "temperature <= 38",
    ]


def test_thinned_thresholds_keep_both_ends():
    assert reported_values(np.arange(101.0), most=5).tolist() == [0, 25, 50, 75, 100]


def test_a_word_or_category_needs_five_training_patients():
    diary = [(f"P{n}", day, "note", "Tired") for n in range(5) for day in range(3)]
    diary += [(f"P{n}", day, "note", "Huber") for n in range(1, 6) for day in range(3, 9)]
    sites = {f"P{n}": {"site": "Bern" if n else "", "sex": "f"} for n in range(6)}
    problem = make_problem(diary, (), sites, NOTE, held_out=["P5"])

    assert offered(problem) == ['note contains "tired"', 'sex = "f"']


def test_a_category_is_spelled_as_training_patients_spell_it():
    sexes = {f"P{n}": {"sex": "female" if n else "FEMALE"} for n in range(6)}
    problem = make_problem([(code, 0, "pain", 1) for code in sexes], (), sexes, held_out=["P0"])

    assert 'sex = "female"' in offered(problem)


def test_like_comparisons_merge_into_the_strictest():
    problem = make_problem([("A", value, "pain", value) for value in (10, 20, 30, 40)])
    chosen = ["pain >= 10", "pain <= 30", "pain >= 20", "pain <= 40", "pain >= 10"]

    rule = TrainingRows(problem).todays_candidates().rule(map(offered(problem).index, chosen))

    assert texts([rule]) == ["if pain >= 20 and pain <= 30 then call"]
