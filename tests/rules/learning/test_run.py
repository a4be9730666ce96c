"""What holds for every learner."""

import os
import random
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from core.errors import Refusal
from rules.evaluator import any_fires, fires
from rules.language.parser import parse_rule
from rules.learning.run import LEARNERS, learn
from tests.rules.learning.problems import NOTE, diaries, make_problem, noisy, texts, three_signs

every_learner = pytest.mark.parametrize("learner", LEARNERS)


def fit(learner, problem):
    return LEARNERS[learner].load()(problem)


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[3],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def signalled_by(name, sick=1, well=None):
    def draw(random):
        event = random.random() < 0.06
        value = sick if event else well
        return {"vitamin": 1} | ({} if value is None else {name: value}), event

    return diaries(draw)


@every_learner
@pytest.mark.parametrize(("miss_cost", "rules"), [(1, []), (10, ["if pain >= 50 then call"])])
def test_a_pattern_of_20_percent_precision_pays_only_when_misses_are_dear(
    learner, miss_cost, rules
):
    days = [(f"P{number}", day) for number in range(30) for day in range(40)]
    random.Random(0).shuffle(days)
    diary = [(*key, "pain", 50 if number < 300 else 10) for number, key in enumerate(days)]
    problem = make_problem(diary, days[:60], miss_cost=miss_cost)

    assert texts(learn(problem, learner).rules) == rules


@every_learner
def test_the_order_of_lines_does_not_change_the_rules(learner):
    diary, events = diaries(noisy)
    rules = fit(learner, make_problem(diary, events, variables=NOTE))
    for lines in (diary, events):
        random.Random(0).shuffle(lines)

    assert rules
    assert fit(learner, make_problem(diary, events, variables=NOTE)) == rules


def test_the_hash_seed_does_not_change_the_rules():
    code = (
        "from tests.rules.learning.test_run import *\n"
        "problem = make_problem(*diaries(noisy), variables=NOTE)\n"
        "print([texts(fit(learner, problem)) for learner in LEARNERS])"
    )
    problem = make_problem(*diaries(noisy), variables=NOTE)
    here = [texts(fit(learner, problem)) for learner in LEARNERS]

    assert {python(code, PYTHONHASHSEED=seed) for seed in "12"} == {f"{here}\n"}


@every_learner
def test_twelve_patients_with_one_event_give_a_result_but_no_estimate(learner):
    diary, _ = diaries(noisy, patients=12, days=5)
    problem = make_problem(diary, [("P03", 2)], variables=NOTE)

    for seed in range(50):
        assert learn(replace(problem, seed=seed), learner).out_of_fold is None


@every_learner
def test_drugs_and_words_alone_are_enough(learner):
    def draw(random):
        drug, word = random.random(2) < 0.04
        readings = {"note": "so dizzy" if word else "so so"} | ({"loperamide": 1} if drug else {})
        return readings, drug or word

    assert sorted(texts(fit(learner, make_problem(*diaries(draw), variables=NOTE)))) == [
        "if loperamide >= 1 then call",
        'if note contains "dizzy" then call',
    ]


@every_learner
def test_a_table_that_is_96_percent_empty_keeps_every_row(learner):
    def draw(random):
        symptom = random.integers(25)
        return {f"s{symptom}": 50}, symptom == 7

    diary, events = diaries(draw)
    problem = make_problem(diary, events)

    learned = learn(problem, learner)

    assert texts(learned.rules) == ["if s7 >= 50 then call"]
    assert (len(learned.out_of_fold), learned.out_of_fold.sum()) == (600, len(events))


@every_learner
@pytest.mark.parametrize(
    "name", ["Übelkeit", "5-FU", "Endoxan®", "hand-foot syndrome", "and", "event"]
)
def test_a_rule_on_an_oddly_named_variable_reads_back(learner, name):
    (rule,) = fit(learner, make_problem(*signalled_by(name)))

    assert [clause.feature.name for clause in rule.clauses] == [name]
    assert parse_rule(*texts([rule])) == rule


@every_learner
@pytest.mark.parametrize("well", [36.8, None])
def test_a_fever_above_any_in_training_fires(learner, well):
    diary, events = signalled_by("temperature", 38.5, well)
    problem = make_problem([*diary, ("Z", 0, "temperature", 42.1)], events, held_out=["Z"])

    assert any_fires(fit(learner, problem), problem.table)[-1]


@every_learner
def test_a_score_below_any_in_training_fires_where_low_is_worse(learner):
    diary, events = signalled_by("wellbeing", 30)
    variables = [{"variable": "wellbeing", "worse": "low"}]
    problem = make_problem([*diary, ("Z", 0, "wellbeing", 5)], events, None, variables, ["Z"])

    assert any_fires(fit(learner, problem), problem.table)[-1]


@every_learner
@pytest.mark.parametrize(
    ("writers", "rules"), [(4, []), (5, ['if note contains "huber" then call'])]
)
def test_a_word_of_fewer_than_five_patients_is_in_no_rule(learner, writers, rules):
    days = [(f"P{number}", day) for number in range(30) for day in range(20)]
    events = [(f"P{number}", day) for number in range(writers) for day in range(4)]
    diary = [(*key, "note", "saw Huber" if key in events else "saw") for key in days]

    learned = texts(fit(learner, make_problem(diary, events, variables=NOTE)))

    assert [text for text in learned if "huber" in text] == rules


@every_learner
def test_held_out_patients_change_neither_the_rules_nor_the_estimate(learner):
    diary, events = diaries(noisy)
    others = [f"Z{number}" for number in range(8)]
    readings = {"pain": 85.5, "note": "dizzy tired spell", "aardvark": 3}
    more = [(code, day, *line) for code in others for day in range(9) for line in readings.items()]
    more_events = [(code, day) for code in others for day in range(9)]

    alone = learn(make_problem(diary, events, variables=NOTE), learner)
    beside = learn(make_problem(diary + more, events + more_events, None, NOTE, others), learner)

    assert alone.rules
    assert beside.rules == alone.rules
    assert beside.out_of_fold.tolist() == alone.out_of_fold.tolist() + [False] * 72


@every_learner
def test_a_cohort_with_no_usable_clause_gives_no_rule(learner):
    diary = [(code, day, "note", "tired") for code in "ABC" for day in range(4)]

    learned = learn(make_problem(diary, [(code, 3) for code in "ABC"], variables=NOTE), learner)

    assert learned.rules == []
    assert not learned.out_of_fold.any()


@pytest.mark.parametrize("learner", ["ripper", "wittgenstein"])
def test_the_estimate_gives_no_credit_for_knowing_a_patient(learner):
    days = [(number, day) for number in range(20) for day in range(30)]
    diary = [(f"P{n}", day, f"drug{n}", 1) for n, day in days]
    problem = make_problem(diary, [(f"P{n}", day) for n, day in days if n < 3], miss_cost=3)

    learned = learn(problem, learner)

    assert len(learned.rules) == 3
    assert not learned.out_of_fold.any()


@every_learner
def test_rules_are_ranked_by_their_own_cost(learner):
    problem = make_problem(*diaries(three_signs, days=40), variables=NOTE)
    positive = problem.labels.positive

    fired = [fires(rule, problem.table) for rule in learn(problem, learner).rules]

    costs = [sum(rows & ~positive) + 10 * sum(~rows & positive) for rows in fired]
    assert len(costs) > 1
    assert costs == sorted(costs)


@pytest.mark.parametrize(
    ("events", "reason"), [([], "no development patient"), ([("A", 0)], "every diary entry")]
)
def test_rows_of_one_kind_are_refused_with_the_reason(events, reason):
    with pytest.raises(Refusal, match=reason):
        learn(make_problem([("A", 0, "pain", 5)], events))


def test_an_unknown_learner_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="The nearest is “ripper”"):
        learn(make_problem(*signalled_by("pain")), "riper")


def test_progress_rises_on_the_calling_thread_and_can_cancel():
    problem, calls = make_problem(*signalled_by("pain")), []

    def cancel(share, message):
        raise InterruptedError

    learn(problem, progress=lambda share, _: calls.append((share, threading.get_ident())))

    shares, threads = zip(*calls, strict=True)
    assert 0 == shares[0] < shares[-1] <= 1
    assert list(shares) == sorted(shares)
    assert set(threads) == {threading.get_ident()}
    with pytest.raises(InterruptedError):
        learn(problem, progress=cancel)


def test_listing_the_learners_loads_none_of_their_libraries():
    heavy = "{'numba', 'sklearn', 'wittgenstein'}"

    assert python(f"import sys, rules.learning.run; print({heavy} & set(sys.modules))") == "set()\n"
