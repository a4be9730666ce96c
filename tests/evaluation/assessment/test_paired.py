from dataclasses import astuple

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.assessment import scorer_of
from evaluation.assessment.paired import Estimate, Paired, auroc, paired_auroc, paired_share
from evaluation.assessment.results import conclude
from evaluation.figures import Interval
from tests.cohorts import make_data


def cohort(positive, days=1):
    """Each patient has so many rows, all of one kind."""
    diary = [(f"p{n:03}", day, "pain", 1) for n in range(len(positive)) for day in range(days)]
    return scorer_of(make_data(diary, [(f"p{n:03}", days) for n in np.flatnonzero(positive)]))


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    positive = random.random(200) < 0.3
    return positive, *(random.normal(positive * shift).round(1) for shift in (1.5, 1))


def test_the_auc_is_scikit_learns_with_ties(rows):
    positive, ours, theirs = rows
    found, expected = paired_auroc(cohort(positive), ours, theirs), roc_auc_score(positive, ours)
    assert [auroc(ours, positive), found.shorter.value] == pytest.approx([expected] * 2)
    assert found.difference.value == pytest.approx(expected - roc_auc_score(positive, theirs))


def test_more_rows_of_the_same_patients_bring_no_certainty(rows):
    positive, ours, theirs = rows
    once = paired_auroc(cohort(positive), ours, theirs)
    often = paired_auroc(cohort(positive, days=10), ours.repeat(10), theirs.repeat(10))
    assert astuple(often.difference.interval) == pytest.approx(astuple(once.difference.interval))
    assert often.p == once.p


def test_a_share_has_the_binomial_interval_with_twice_the_variance():
    everyone, flagged = np.ones(400, dtype=bool), np.arange(400) < 200
    found = paired_share(cohort(everyone), flagged, everyone, everyone)
    half = 1.96 * (2 * 0.25 / 400) ** 0.5
    assert astuple(found.shorter.interval) == pytest.approx((0.5 - half, 0.5 + half), abs=0.008)
    assert astuple(found.all_groups.interval) == pytest.approx((0.025 ** (1 / 400), 1))
    assert (found.difference.value, found.p) == (-0.5, 2 / 1001)


def test_the_comparison_is_paired(rows):
    positive, ours, _ = rows
    found = paired_auroc(cohort(positive), ours, 2 * ours)
    assert (found.difference, found.p) == (Estimate(0, Interval(0, 0)), 1)


@pytest.mark.parametrize(
    ("lows", "gain", "conclusion"),
    [
        ((0.7, 0.7), (0.001, 0.05), "better"),
        ((0.7, 0.7), (-0.019, 0.05), "as_good"),
        ((0.7, 0.7), (-0.019, -0.001), "as_good"),
        ((0.7, 0.7), (-0.021, 0.05), "unclear"),
        ((0.7, 0.7), (-0.021, -0.001), "worse"),
        ((0.49, 0.51), (-0.01, 0.01), "unclear"),
        ((0.49, 0.3), (0.01, 0.2), "no_signal"),
    ],
)
def test_as_good_needs_a_loss_ruled_out_and_something_to_predict(lows, gain, conclusion):
    ours, theirs = (Estimate(0.8, Interval(low, 0.9)) for low in lows)
    auc = Paired(ours, theirs, Estimate(0, Interval(*gain)), p=0.5)
    assert conclude(auc, 0.02, is_shorter=True) == conclusion
