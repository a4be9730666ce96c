from rules.language.parser import parse_rule
from rules.learning.resamples import draw_resamples, recurrence
from tests.rules.learning.problems import diaries, make_problem, noisy


def test_a_twin_shares_half_the_rows_on_which_either_fires():
    problem = make_problem([("A", day, "pain", day) for day in range(10)])
    rule, twin, broader = (parse_rule(f"if pain >= {n} then call") for n in (8, 6, 5))

    assert recurrence([rule], [[rule], [broader, twin], [broader], []], problem) == [0.5]


def test_resamples_leave_each_patient_out_equally_often_and_take_no_held_out_one():
    problem = make_problem(*diaries(noisy, patients=10, days=3), held_out=["P09"])

    assert sum(draw_resamples(problem)).tolist() == [8] * 9 + [0]
