from dataclasses import replace

import numpy as np
import pytest

from core.errors import Refusal
from evaluation.comparison import limits, training
from evaluation.comparison.catalogue import MODELS
from evaluation.comparison.contest import Contest, Rival
from evaluation.comparison.inputs import Input, Inputs, Part
from evaluation.comparison.questions import more_outcomes, usual_definitions
from evaluation.comparison.reasons import importances, reasons
from evaluation.comparison.standings import Contender, Family, Round
from evaluation.figures import Scorer
from evaluation.labels import label
from patients.clock import Duration
from patients.features import Feature, Kind
from patients.table import Table
from tests.cohorts import make_data

DAY, THREE_DAYS = Duration.parse("1d"), Duration.parse("3d")


@pytest.fixture(scope="module", autouse=True)
def one_setting():
    """Tuning has a test of its own, and would triple the time of the others."""
    with pytest.MonkeyPatch.context() as patch:
        for name, model in MODELS.items():
            patch.setitem(MODELS, name, replace(model, settings=model.settings[-1:]))
        yield


def planted(moved=False):
    """Fever is two deviations up on a visit's day and the day before. Each patient has their own
    level of pain, which says who they are and nothing else."""
    random, diary, events = np.random.default_rng(1), [], []
    for number in range(100):
        visit, level = int(random.integers(4, 16)) if number % 2 else -9, random.normal(0, 5)
        for day in range(16):
            fever, pain = random.normal(2 * (0 <= visit - day <= 1)), random.normal(level)
            diary += [(f"P{number}", day, "fever", fever), (f"P{number}", day, "pain", pain)]
        events += [(f"P{number}", visit)] * (visit > 0)
    if moved:
        events = [(f"P{random.integers(100)}", random.integers(16)) for _ in events]
    groups = [{"variable": "fever", "group": "vital"}, {"variable": "pain", "group": "symptom"}]
    table = Table(make_data(diary, events, variables=groups))
    return Scorer(table, label(table, DAY), 10)


def contest_on(scorer, models=MODELS, **more):
    fever = scorer.table.values("fever").value
    rival = Rival(Contender("rule", "Rule", Family.RULES, ""), lambda patients: fever >= 2)
    contest = Contest(Inputs(scorer.table), scorer, 0, **more)
    return contest, {s.name: s for s in contest.run([rival], list(models), 1, lambda *_: None)}


@pytest.fixture(scope="module")
def found():
    return contest_on(planted())


def test_every_model_finds_a_planted_sign_at_the_rules_alert_load(found):
    _, standings = found
    for name in MODELS:
        each = standings[name]
        # A shift of two deviations in one reading alone gives 0.92.
        assert each.auroc_interval.high > 0.85
        assert 0.82 < each.auroc < 0.99, name
        assert each.alerts_per_100_days == standings["rule"].alerts_per_100_days
        assert 0.6 < each.calibration.observed_to_expected < 1.5, name


def test_events_moved_to_random_patients_and_days_give_chance_figures():
    scorer = planted(moved=True)
    chance = scorer.labels.positive.mean()
    for name, each in contest_on(scorer)[1].items():
        assert each.auroc == pytest.approx(0.5, abs=0.09), name
        assert each.auprc < 1.4 * chance, name


def test_the_planted_variable_and_its_group_are_the_ones_that_matter(found):
    contest, _ = found
    for name in ("logistic", "boosting"):
        first, *others = importances(contest.fits[name], contest.scorer.labels, 0)
        assert first.source == Feature("fever")
        assert all(each.effect < first.effect / 5 for each in others)
    symptom, vital = contest.group_effects("logistic", lambda *_: None)
    assert vital.auroc_gain_interval.low > 0.2
    assert symptom.auroc_gain_interval.low < 0


def test_a_linear_models_factors_multiply_to_the_odds_of_each_row(found):
    fitted, unseen = found[0].fits["logistic"][0]
    rows = np.flatnonzero(unseen)[:20]
    risk = fitted.risk(rows)
    factors = [np.prod([each.factor for each in row]) for row in reasons(fitted, rows)]
    usual = risk / (1 - risk) / factors
    assert usual == pytest.approx(usual[0], rel=1e-4)


def test_a_patients_outcomes_never_shape_their_own_risk(found):
    contest, _ = found
    (others, unseen), scorer = contest.splits()[0], contest.scorer
    flipped = replace(scorer.labels, positive=scorer.labels.positive ^ unseen)
    again = training.Training(contest.inputs, flipped, others, 0).fit(MODELS["logistic"])
    rows = np.flatnonzero(unseen)
    assert again.risk(rows) == pytest.approx(contest.fits["logistic"][0][0].risk(rows))
    assert sum(rows.astype(int) for _, rows in contest.splits()).tolist() == [1] * len(unseen)
    assert not others[scorer.table.patient[unseen]].any()


def test_tuning_takes_the_setting_that_predicts_unseen_patients(found):
    contest, model = found[0], MODELS["logistic"]
    blind = replace(model.settings[0], width=1, freedom=1e-9)
    tuned = replace(model, settings=(blind, model.settings[0], blind))
    fitted = training.Training(contest.inputs, contest.scorer.labels, contest.splits()[0][0], 0)
    assert fitted.fit(tuned).members[0].width == model.settings[0].width


def test_a_network_with_several_outcomes_still_answers_for_the_studys_own():
    scorer = planted()
    contrary = [~scorer.labels.positive]
    assert contest_on(scorer, ["network"], more_outcomes=contrary)[1]["network"].auroc > 0.8


def test_inputs_are_carried_for_15_days_marked_and_never_from_the_future():
    diary = [("A", day, "weight", kg) for day, kg in ((0, 70), (1, 72), (1, 74), (4, 80), (30, 60))]
    diary += [("A", day, "pain", day) for day in (6, 18, 19)] + [("B", 0, "pain", 1)]
    inputs = Inputs(Table(make_data(diary)))
    last, mean = (
        Feature("weight", Kind.LAST, Duration.parse("15d")),
        Feature("weight", Kind.MEAN, THREE_DAYS),
    )
    nan = np.nan
    # The rows are A's days 0, 1, 4, 6, 18, 19 and 30, and B's day 0.
    expected = {
        Input(last): [70, 74, 80, 80, 80, nan, 60, nan],
        Input(last, Part.LOWEST): [70, 72, 80, 80, 80, nan, 60, nan],
        Input(last, Part.CARRIED): [0, 0, 0, 1, 1, 0, 0, 0],
        Input(mean): [70, 72, 80, 80, nan, nan, 60, nan],
        Input(mean, Part.EARLIER, 1): [nan, nan, 72, 73, nan, nan, nan, nan],
    }
    np.testing.assert_equal(inputs.matrix(list(expected), np.arange(8)).T, list(expected.values()))


def test_a_word_is_an_input_only_if_five_training_patients_use_it():
    diary = [(f"P{n}", 0, "note", "chills" if n < 5 else "fine") for n in range(12)]
    inputs = Inputs(Table(make_data(diary, variables=[{"variable": "note", "type": "text"}])))
    everyone = np.ones(12, dtype=bool)
    assert {each.text for each in inputs.offered(everyone)} == {"chills", "fine"}
    assert {each.text for each in inputs.offered(np.arange(12) > 0)} == {"fine"}


def test_a_risk_alerts_as_often_as_the_rules_in_each_fold():
    first = np.arange(6) < 3
    said = {"rules": np.array([1, 0, 0, 1, 1, 0], bool), "risk": np.array([7, 9, 8, 1, 3, 2.0])}
    assert np.flatnonzero(Round([first, ~first], said, 0).alerts("risk")).tolist() == [1, 4, 5]


def test_a_score_of_no_points_never_alerts_to_fill_the_load():
    said = {"rules": np.array([1, 1, 1, 0], bool), "score": np.array([0, 0, 0, 2.0])}
    assert np.flatnonzero(Round([np.ones(4, bool)], said, 0).alerts("score")).tolist() == [3]


def test_other_outcomes_are_nearer_horizons_and_each_event_type():
    diary = [("A", day, "pain", 1) for day in range(10)]
    table = Table(make_data(diary, [("A", 4, "visit"), ("A", 9, "steroids")]), ["visit"])
    assert usual_definitions(table, ["visit"]) == [["visit"], ["steroids", "visit"], ["steroids"]]
    found = [np.flatnonzero(each).tolist() for each in more_outcomes(table, ["visit"], THREE_DAYS)]
    assert found == [[4], [3, 4], [1, 2, 3, 4, 6, 7, 8, 9], [6, 7, 8, 9]]


def test_too_few_events_and_too_many_rows_are_refused(monkeypatch):
    diary = [(f"P{n}", day, "pain", n) for n in range(9) for day in range(6)]
    table = Table(make_data(diary, [(f"P{n}", 5) for n in range(4)]))
    scorer = Scorer(table, label(table, DAY), 10)
    with pytest.raises(Refusal, match=r"needs 5 development patients.*has 4"):
        limits.refuse_if_unfit(scorer)
    monkeypatch.setattr(limits, "MOST_CELLS", 53)
    with pytest.raises(Refusal, match="54 rows of 1 variables"):
        limits.refuse_if_unfit(scorer)
