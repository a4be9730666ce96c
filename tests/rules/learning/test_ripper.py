import pytest

from rules.evaluator import any_fires, fires
from rules.learning import ripper
from tests.rules.learning.problems import NOTE, diaries, make_problem, noisy, texts


@pytest.fixture(scope="module")
def four_clauses():
    def draw(random):
        readings = {name: int(random.random() < 0.5) for name in "abcd"}
        return readings, all(readings.values())

    return diaries(draw, days=40)


def test_a_pattern_of_four_clauses_is_found_whole(four_clauses):
    (rule,) = texts(ripper.fit(make_problem(*four_clauses)))

    assert sorted(rule[3:-10].split(" and ")) == ["a >= 1", "b >= 1", "c >= 1", "d >= 1"]


@pytest.mark.parametrize("seed", range(5))
def test_a_limit_of_two_clauses_holds_after_optimisation(four_clauses, seed):
    rules = ripper.fit(make_problem(*four_clauses, seed=seed), max_clauses=2)

    assert {len(rule.clauses) for rule in rules} == {2}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("min_weight", [42, 100])
def test_the_minimum_weight_holds_after_optimisation(min_weight, seed):
    diary, events = diaries(noisy, days=40, seed=seed)
    problem = make_problem(diary, events, variables=NOTE, seed=seed)
    weight = 10 * 1200 / (10 * len(events) + 1200 - len(events))

    rules = ripper.fit(problem, min_weight=min_weight)

    assert rules
    for rule in rules:
        assert weight * (fires(rule, problem.table) & problem.labels.positive).sum() >= min_weight


@pytest.mark.parametrize(("positives", "rules"), [(6, 0), (7, 1)])
def test_the_papers_weight_asks_for_five_positive_rows_to_grow_on(positives, rules):
    # A positive row weighs a little over 9, and a third of them are kept for pruning.
    diary = [("A", day, "pain", 90 if day < positives else 10) for day in range(700)]
    problem = make_problem(diary, [("A", day) for day in range(positives)])

    assert len(ripper.fit(problem)) == rules


def test_two_separate_causes_give_two_rules():
    def draw(random):
        fever, pain = random.random(2) < 0.04
        return {"temperature": 39 if fever else 37, "pain": 80 if pain else 10}, fever or pain

    assert sorted(texts(ripper.fit(make_problem(*diaries(draw))))) == [
        "if pain >= 80 then call",
        "if temperature >= 39 then call",
    ]


def test_rules_predict_the_event_where_it_is_the_majority():
    def draw(random):
        ill = random.random() < 0.7
        return {"crp": 100 if ill else 5}, ill

    assert texts(ripper.fit(make_problem(*diaries(draw)))) == ["if crp >= 100 then call"]


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_alerts(seed):
    def draw(random):
        return {"pain": int(random.integers(11))}, random.random() < 0.02

    problem = make_problem(*diaries(draw, days=60, seed=seed))

    assert not any_fires(ripper.fit(problem), problem.table).any()


def test_one_fold_leaves_nothing_to_grow_on(four_clauses):
    with pytest.raises(ValueError, match="two folds"):
        ripper.fit(make_problem(*four_clauses), folds=1)
