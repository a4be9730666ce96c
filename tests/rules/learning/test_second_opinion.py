import random
import warnings

import numpy as np

from rules.learning import second_opinion
from tests.rules.learning.problems import NOTE, diaries, make_problem, noisy


def test_no_rule_rests_on_a_clause_being_false(capfd):
    def draw(random):
        skipped = random.random() < 0.1
        return {"pain": 10} | ({} if skipped else {"antiemetic": 1}), skipped

    assert second_opinion.fit(make_problem(*diaries(draw), miss_cost=3)) == []
    assert capfd.readouterr() == ("", "")


def test_shared_random_state_and_warnings_are_left_as_they_were():
    def state():
        shared = np.random.get_state()
        return random.getstate(), shared[1].tolist(), shared[2], [*warnings.filters]

    problem, before = make_problem(*diaries(noisy), variables=NOTE), state()

    assert second_opinion.fit(problem)
    assert state() == before
