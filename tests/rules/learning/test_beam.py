"""What the default learner does beyond the others."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from rules.evaluator import holds
from rules.language.structure import leaves
from rules.learning.bits import pack, unpack
from rules.learning.pool import make_pool, round_thresholds
from rules.learning.risk import between_patients, fit_logistic
from rules.learning.run import LEARNERS, learn
from rules.learning.search import in_digits, sums
from tests.rules.learning.problems import NOTE, diaries, make_problem, noisy, texts


def fit(*lines, **settings):
    return LEARNERS["beam"].load()(make_problem(*lines, **settings))


def signs(names, chance, risk):
    def draw(random):
        present = random.random(len(names)) < chance
        return dict(zip(names, present.astype(int), strict=True)), random.random() < risk(present)

    return diaries(draw, patients=60, days=40)


def test_a_fall_from_the_patients_own_level_is_found():
    random, diary, events = np.random.default_rng(0), [], []
    for patient in range(40):
        usual, bad_day = random.integers(40, 100), random.integers(5, 20)
        diary += [(patient, day, "wellbeing", usual - 30 * (day == bad_day)) for day in range(20)]
        events.append((patient, bad_day))

    (rule,) = texts(fit(diary, events, variables=[{"variable": "wellbeing", "worse": "low"}]))

    assert rule.startswith("if change(wellbeing) <= -")
    assert " and " not in rule


def test_signs_that_matter_only_together_are_found():
    lines = signs("abcdef", 0.2, lambda x: 0.8 * (x[0] & x[1] | x[2] & x[3]))

    found = {frozenset(c.feature.name for c in rule.clauses) for rule in fit(*lines)}

    assert found == {frozenset("ab"), frozenset("cd")}


def test_any_two_of_three_signs_become_one_group():
    (rule,) = fit(*signs("abc", 0.15, lambda x: 0.6 * (x.sum() >= 2)))

    (group,) = rule.clauses
    assert (group.needed, sorted(c.feature.name for c in group.clauses)) == (2, ["a", "b", "c"])


def test_a_pattern_of_four_clauses_gets_at_most_three():
    rules = fit(*signs("abcd", 0.4, all))

    assert {len([*leaves(rule.clauses)]) for rule in rules} == {3}


def test_twelve_causes_get_seven_rules():
    assert len(fit(*signs("abcdefghijkl", 0.01, any))) == 7


@pytest.mark.parametrize(("worse", "rules"), [("", ["if pain <= 0 then call"]), ("high", [])])
def test_no_rule_points_away_from_the_worse_end(worse, rules):
    lines = signs(["pain"], 0.95, lambda x: 0.8 * ~x[0])

    assert texts(fit(*lines, variables=[{"variable": "pain", "worse": worse}])) == rules


def test_a_sign_of_two_patients_is_in_no_rule_however_many_events_they_have():
    diary, events = signs("a", 0.05, lambda x: x[0])
    days = [(patient, day) for patient in ("P00", "P01") for day in range(0, 40, 3)]

    rules = texts(fit(diary + [(*key, "rare", 1) for key in days], events + days))

    assert "if a >= 1 then call" in rules
    assert "rare" not in " ".join(rules)


@pytest.mark.parametrize("seed", range(5))
def test_events_at_random_cost_what_never_alerting_does(seed):
    def draw(random):
        return noisy(random)[0], random.random() < 0.03

    problem = make_problem(*diaries(draw, patients=60, days=30, seed=seed), variables=NOTE)

    cost = problem.cost(learn(problem).out_of_fold)

    assert cost == pytest.approx(10 * problem.labels.positive.sum(), rel=0.05)


def test_hourly_cohorts_get_windows_in_hours():
    diary = [(n, f"2024-03-01T{h:02}:00", "pulse", 60 + h * n) for n in range(5) for h in range(24)]
    events = [(n, "2024-03-01T23:30") for n in range(5)]

    pool = make_pool(make_problem(diary, events, step="1h"))

    assert "6h" in {str(clause.feature.window) for clause in pool.candidates.clauses}


def test_each_candidate_holds_where_the_evaluator_says():
    problem = make_problem(*diaries(noisy), variables=NOTE, held_out=["P03"])
    pool = make_pool(problem)

    expected = [holds(clause, problem.table)[pool.index] for clause in pool.candidates.clauses]

    assert np.array_equal(unpack(pool.candidates.bits, len(pool.index)), expected)


def test_thresholds_are_rounder_than_the_readings():
    readings = np.sort(np.random.default_rng(0).normal(37, 0.6, 5000))

    thresholds = round_thresholds(readings)

    assert {36, 37, 38} <= set(thresholds)
    assert thresholds.tolist() == thresholds.round(1).tolist()


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_thresholds_ascend(values):
    thresholds = round_thresholds(np.sort(values))

    assert (np.diff(thresholds) > 0).all()


def test_sums_over_bits_match_sums_over_rows():
    random = np.random.default_rng(0)
    clause, risk = random.random(40_000) < 0.5, random.random(40_000) ** 4
    rows = np.arange(40_000) > 500

    hits, size = sums(pack(clause)[None], np.arange(1), pack(rows)[None], in_digits(risk))

    assert size == (clause & rows).sum()
    assert hits == pytest.approx(risk[clause & rows].sum(), rel=0.01)


def test_the_logistic_fit_matches_scikit_learns():
    random = np.random.default_rng(0)
    columns = (random.random((3, 4000)) < 0.1).astype(np.float32)
    positive = random.random(4000) < 0.005 + 0.4 * columns[0] + 0.05 * columns[1]
    model = LogisticRegression(C=0.5, tol=1e-8).fit(columns.T.astype(float), positive)

    with_ones = np.vstack([columns, np.ones_like(columns[:1])])
    weights = fit_logistic(with_ones, positive, np.array([2, 2, 2, 0]))

    assert weights == pytest.approx([*model.coef_[0], *model.intercept_], abs=0.01)


def test_a_trait_lies_between_patients_and_a_passing_sign_does_not():
    patient = np.tile(np.repeat([0, 2, 5, 6], 10), 2)
    columns = np.array([patient > 2, np.arange(80) % 2, np.ones(80)], dtype=np.float32)

    assert between_patients(columns, patient) == pytest.approx([0.95, 0, 0])
    assert between_patients(columns, np.arange(80)) == pytest.approx([0, 0, 0], abs=1e-6)
