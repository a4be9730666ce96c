"""Kept rules, bans, budgets and the range of miss costs, for every learner."""

from dataclasses import replace

import pytest

from core.errors import Refusal
from rules.evaluator import any_fires, fires
from rules.language.parser import parse_rule
from rules.learning.run import LEARNERS, learn
from rules.learning.trade_off import trade_off
from tests.rules.learning.problems import NOTE, diaries, make_problem, texts, three_signs

every_learner = pytest.mark.parametrize("learner", LEARNERS)
CHILLS = parse_rule("if chills >= 1 then visit")


@pytest.fixture(scope="module")
def problem():
    symptoms = [{"variable": name, "group": "symptom"} for name in ("chills", "rash")]
    return make_problem(*diaries(three_signs, days=40), variables=NOTE + symptoms)


def learned_text(problem, learner):
    return " ".join(texts(LEARNERS[learner].load()(problem)))


@every_learner
def test_new_rules_cover_what_the_kept_ones_miss(problem, learner):
    learned = learn(replace(problem, kept=(CHILLS,)), learner)

    assert "dizzy" in " ".join(texts(learned.rules))
    assert "chills" not in " ".join(texts(learned.rules))
    assert learned.out_of_fold[fires(CHILLS, problem.table)].all()


@every_learner
def test_kept_rules_that_miss_nothing_leave_no_new_rule(problem, learner):
    assert (
        learn(replace(problem, kept=(parse_rule("if rash >= 0 then call"),)), learner).rules == []
    )


@every_learner
def test_a_banned_variable_is_in_no_rule_nor_in_a_total(problem, learner):
    text = learned_text(replace(problem, banned_variables=frozenset({"chills"})), learner)

    assert "rash" in text
    assert "chills" not in text
    assert "symptom" not in text


@every_learner
def test_a_banned_word_is_in_no_rule(problem, learner):
    assert "dizzy" in learned_text(problem, learner)
    assert "dizzy" not in learned_text(replace(problem, banned_words=frozenset({"dizzy"})), learner)


@every_learner
@pytest.mark.parametrize(("budget", "kept"), [(4, ()), (10, ()), (10, (CHILLS,))])
def test_a_budget_holds_and_goes_to_the_surest_signs(problem, learner, budget, kept):
    rules = LEARNERS[learner].load()(replace(problem, budget=budget, kept=kept))

    fired = any_fires([*kept, *rules], problem.table)
    assert budget / 2 < 100 * fired.mean() <= budget
    assert problem.labels.positive[fired].mean() > 0.7


def test_a_budget_of_nothing_gives_no_rule_and_an_ample_one_changes_nothing(problem):
    assert learn(replace(problem, budget=0)).rules == []
    assert learn(replace(problem, budget=100)).rules == learn(problem).rules


def test_kept_rules_beyond_the_budget_are_refused(problem):
    with pytest.raises(Refusal, match=r"kept rules alone raise .* the budget is 1\."):
        learn(replace(problem, budget=1, kept=(CHILLS,)))


@pytest.mark.parametrize("learner", ["beam", "ripper"])
def test_dearer_misses_buy_more_alerts(problem, learner):
    points = trade_off(replace(problem, miss_cost=4), learner)

    assert [point.miss_cost for point in points] == [1, 2, 4, 6, 10, 16]
    assert points[0].out_of_fold.mean() < 0.1 < 0.15 < points[-1].out_of_fold.mean()
    assert points[2].rules == learn(replace(problem, miss_cost=4), learner).rules


@pytest.mark.parametrize(("learner", "least"), [("beam", 0.9), ("ripper", 0.5)])
def test_a_sure_sign_recurs(problem, learner, least):
    learned = learn(problem, learner)

    assert len(learned.recurrence) == len(learned.rules)
    assert max(learned.recurrence) >= least


def test_recurrence_is_not_measured_for_the_slow_learner(problem):
    assert set(learn(problem, "wittgenstein").recurrence) == {None}
