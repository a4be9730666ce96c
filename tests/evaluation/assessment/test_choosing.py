from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

from benchmarks.assessment import PLANTED, questionnaires, scorer_of
from benchmarks.cohorts import shuffled, simulated
from core.errors import Refusal
from evaluation.assessment import choosing
from evaluation.assessment.choices import Choices
from evaluation.assessment.choosing import assess
from evaluation.assessment.classifiers import Model, Split, balanced, predictor
from evaluation.assessment.groups import columns_of, groups_in, plan
from evaluation.assessment.search import every_subset, shortest, step_by_step
from patients.table import Table
from tests.cohorts import make_data


@pytest.mark.parametrize("seed", range(4))
def test_the_two_planted_groups_are_found_among_all_511_subsets(seed):
    found = assess(scorer_of(questionnaires(seed, shift=1)), Choices(), seed)
    assert (found.selected, found.subsets, found.settled) == (PLANTED, 511, True)
    assert {group.name: group.times for group in found.groups[:2]} == {"q3": 10, "q7": 10}
    # Four items, each one standard deviation apart, allow an AUC of Φ(2 / √2) = 0.92.
    assert found.auroc == pytest.approx(0.92, abs=0.06)
    assert found.conclusion in ("as_good", "better")


@pytest.mark.parametrize("model", [Model.TREE, Model.PERCEPTRON])
def test_the_other_models_find_them_step_by_step(model):
    choices = Choices(model, groups=["q1", "q9", *PLANTED], stepwise=True)
    found = assess(scorer_of(questionnaires(0, shift=1)), choices)
    assert found.selected == PLANTED


def test_beyond_nine_groups_the_search_goes_step_by_step():
    found = assess(scorer_of(questionnaires(0, shift=1, groups=14)), Choices())
    assert (found.selected, found.stepwise) == (PLANTED, True)
    assert found.subsets == 1 + 14 + 13 + 12


def test_an_included_group_can_be_enough():
    choices = Choices(groups=["q1", "Q2"], always=["q3"])
    found = assess(scorer_of(questionnaires(0, shift=1.5)), choices)
    assert (found.selected, found.subsets, len(found.unused)) == (["q3"], 4, 6)


def test_two_groups_that_both_matter_are_both_kept():
    found = assess(scorer_of(questionnaires(0, shift=1)), Choices(groups=PLANTED))
    assert (found.selected, found.conclusion) == (PLANTED, "all_kept")
    assert found.auroc == found.auroc_all_groups


@pytest.mark.parametrize("model", Model)
def test_noise_gives_chance(model):
    found = assess(scorer_of(questionnaires(0, shift=0, groups=3)), Choices(model))
    assert found.conclusion == "no_signal"
    # Three standard errors of a cross-validated AUC with 150 of 600 positive.
    assert [found.auroc, found.auroc_all_groups] == pytest.approx([0.5, 0.5], abs=0.115)


def test_the_best_of_511_subsets_of_noise_is_not_reported():
    """On its own folds, the best subset of such a cohort scores above 0.6."""
    scorers = (scorer_of(questionnaires(seed, shift=0, patients=150)) for seed in range(6))
    assert np.mean([assess(each, Choices()).auroc for each in scorers]) < 0.55


@pytest.mark.parametrize("model", Model)
def test_events_moved_to_random_patients_and_days_give_chance(model):
    scorer = scorer_of(shuffled(simulated(100, 0), seed=0), "3d")
    found = assess(scorer, Choices(model, groups=["vital", "wellbeing", "age"]))
    assert found.conclusion == "no_signal"
    assert [found.auroc, found.auroc_all_groups] == pytest.approx([0.5, 0.5], abs=0.12)


def test_other_patients_have_no_say():
    data = questionnaires(0, shift=1, patients=200, groups=3)
    ours = np.arange(200) < 150
    theirs = data.readings["patient"] >= "P00150"
    changed = replace(
        data,
        readings=data.readings.assign(number=data.readings["number"].mask(theirs, 1e200)),
        events=data.events[data.events["patient"] < "P00170"],
    )
    first, second = (assess(scorer_of(each).among(ours), Choices()) for each in (data, changed))
    assert first == second
    assert first.patients == 150
    assert assess(scorer_of(changed), Choices("perceptron", stepwise=True)).patients == 200


def test_folds_are_stratified_and_no_model_is_judged_on_a_patient_that_it_saw(monkeypatch):
    fit, tested = choosing._Search.fit, []

    def watched(search, train, test):
        assert not set(search.patient[train]) & set(search.patient[test])
        if (train | test).all() and test.mean() < 0.15:
            tested.append(len(set(search.patient[test & search.positive])))
        return fit(search, train, test)

    monkeypatch.setattr(choosing._Search, "fit", watched)
    found = assess(scorer_of(simulated(100, 0), "3d"), Choices(groups=["vital", "wellbeing"]))
    assert (len(tested), sum(tested)) == (10, found.positive_patients)
    assert max(tested) - min(tested) <= 1


def test_a_shorter_set_gets_no_credit_for_folds_that_would_keep_all_groups(monkeypatch):
    def scores(search, rows, report):
        return {(0,): 0.8, (1,): 0.7, (0, 1): 0.8 if rows.all() else 0.9}

    monkeypatch.setattr(choosing._Search, "scores", scores)
    found = assess(scorer_of(questionnaires(0, shift=1)), Choices(groups=PLANTED))
    assert (found.selected, found.conclusion) == (["q3"], "worse")


@pytest.mark.parametrize(
    ("scores", "chosen"),
    [
        ({(0, 1): 0.8, (1,): 0.8, (0,): 0.6}, (1,)),
        ({(0, 1): 0.809, (1,): 0.8, (0,): 0.6}, (1,)),
        ({(0, 1): 0.811, (1,): 0.8, (0,): 0.6}, (0, 1)),
        ({(0,): 0.805, (1,): 0.8}, (0,)),
        ({(0,): 0.8, (1,): 0.8}, (1,)),
    ],
)
def test_ties_go_to_the_smaller_set(scores, chosen):
    assert shortest(scores, tie=0.01, lengths=[20, 3]) == chosen


@pytest.mark.parametrize("model", Model)
def test_a_second_copy_of_a_questionnaire_is_dropped(model):
    data = questionnaires(0, shift=1.5, patients=200, groups=3)
    original = data.readings[data.readings["variable"] == "q3a"]
    copy = replace(data.variables["q3a"], name="copy", group="copy")
    readings = data.readings.assign(variable=data.readings["variable"].replace("q3a", "copy"))
    both = replace(
        data,
        variables={"q3a": data.variables["q3a"], "copy": copy},
        readings=pd.concat([original, readings]),
    )
    assert len(assess(scorer_of(both), Choices(model)).selected) == 1


def test_steps_go_on_while_all_groups_do_better():
    def score(subset):
        return 0.9 if {1, 2, 3} <= set(subset) else 0.5 + 0.001 * sum(subset) * (4 not in subset)

    for scores in (step_by_step(6, score, 0.01, empty=False), every_subset(6, score, empty=False)):
        assert {1, 2, 3} <= set(shortest(scores, 0.01, [1] * 6)) != set(range(6))


def test_naive_bayes_on_a_subset_is_a_fit_on_its_columns_alone():
    random = np.random.default_rng(0)
    inputs, positive = random.integers(3, size=(80, 4)), np.arange(80) < 20
    weight = balanced(positive, np.arange(80) // 2)
    assert [weight[positive].sum(), weight[~positive].sum()] == pytest.approx([10, 10])
    train = inputs.astype(np.float32)
    split = Split(train, positive, weight, train, np.array([0, 1, 1, 2]))
    alone = CategoricalNB().fit(inputs[:, 1:], positive, sample_weight=weight)
    log_odds = np.diff(alone.predict_log_proba(inputs[:, 1:])).ravel()
    assert predictor(Model.NAIVE_BAYES, split, 0)((1, 2)) == pytest.approx(log_odds, abs=1e-8)


@pytest.mark.parametrize("model", Model)
def test_one_test_row_has_no_say_in_how_another_is_filled_in_or_scaled(model):
    train = np.random.default_rng(0).normal(size=(60, 2)).astype(np.float32)
    positive, train[:, 1] = train[:, 0] > 0.5, np.nan
    weight = balanced(positive, np.arange(60))
    first, second = (
        predictor(model, Split(train, positive, weight, np.float32(test), np.zeros(2)), 0)((0,))
        for test in ([[np.nan, 1], [1, 1], [-9, 1]], [[np.nan, 1], [1, 1], [900, 5]])
    )
    assert first[:2].tolist() == second[:2].tolist()


@pytest.fixture
def table():
    diary = [
        *[("a", 0, "fever", 39), ("a", 0, "fever", 37), ("a", 0, "mood", "Low")],
        *[("a", 14, "pain", 1), ("a", 15, "pain", 2), ("b", 0, "fever", 36)],
        *[("b", 0, "mood", "good"), ("b", 1, "mood", "low"), ("b", 1, "note", "tired")],
    ]
    variables = [
        {"variable": "fever", "group": "Vital signs", "worse": "high"},
        {"variable": "mood", "group": "mind", "type": "category"},
        {"variable": "age", "group": "vital_signs"},
        {"variable": "note", "group": "notes", "type": "text"},
        {"variable": "crp", "group": "lab", "type": "number"},
    ]
    return Table(make_data(diary, [], {"a": {"age": 70}, "b": {"age": 60}}, variables))


def test_inputs_are_the_worst_reading_carried_forward_for_15_days_with_a_marker(table):
    rows, nan = np.ones(5, dtype=bool), np.nan
    mind, vital, _ = groups_in(table, rows)
    np.testing.assert_array_equal(
        [*columns_of(table, vital, rows), *columns_of(table, mind, rows)],
        [
            [70, 70, 70, 60, 60],
            [1, 0.5, 0, 1, 0.5],
            [39, 39, nan, 36, 36],
            [1, 0.5, 0, 1, 1],
            [0, 0, nan, 1, 0],
        ],
    )


def test_text_and_empty_groups_are_not_offered_and_ungrouped_variables_must_be_named(table):
    offered = groups_in(table, np.ones(5, dtype=bool))
    assert [group.variables for group in offered] == [["mood"], ["age", "fever"], ["pain"]]
    assert plan(offered, [], []).unused == ["pain"]
    assert plan(offered, ["mind", "Pain"], []).optional == [offered[0], offered[2]]
    with pytest.raises(Refusal, match=r"at least two groups.*only “mind”"):
        plan(offered, [], ["vital signs"])
    with pytest.raises(Refusal, match="No group “lab” has numbers or categories"):
        plan(offered, ["lab"], [])
