import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from evaluation.figures import Scorer, resamples
from evaluation.labels import label
from evaluation.ranking import Ranking, estimate
from patients.clock import Duration
from patients.table import Table
from tests.cohorts import make_data


@pytest.fixture(scope="module")
def scorer():
    """30 patients with 10 days each, of whom 24 are scored. Every third has a visit on day 6."""
    diary = [(f"P{n:02}", day, "pain", 1) for n in range(30) for day in range(10)]
    table = Table(make_data(diary, [(f"P{n:02}", 6) for n in range(0, 30, 3)]))
    return Scorer(table, label(table, Duration.parse("1d")), 10, patients=np.arange(30) % 5 > 0)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_figures_and_resamples_agree_with_scikit_learn_also_with_ties(scorer, decimals):
    noise = np.random.default_rng(decimals).normal(size=len(scorer.table))
    risk = (scorer.labels.positive + noise).round(decimals)
    ranking = Ranking(scorer, risk)
    truth, said = scorer.labels.positive[scorer.rows], risk[scorer.rows]
    for at, drawn in enumerate([np.ones(24), *resamples(24).T[:3]]):
        weight = np.repeat(drawn, 10)
        fpr, tpr, _ = roc_curve(truth, said, sample_weight=weight, drop_intermediate=False)
        assert ranking.auroc[at] == pytest.approx(roc_auc_score(truth, said, sample_weight=weight))
        assert ranking.auprc[at] == pytest.approx(
            average_precision_score(truth, said, sample_weight=weight)
        )
        assert ranking.fpr_at_80[at] == pytest.approx(fpr[tpr >= 0.8 - 1e-9][0])


def test_a_risk_that_never_differs_is_chance(scorer):
    ranking = Ranking(scorer, np.full(len(scorer.table), 0.1))
    assert estimate(ranking.auroc)[0] == 0.5
    assert estimate(ranking.auprc)[0] == pytest.approx(16 / 240)
    (point,) = ranking.curve()
    assert (point.recall, point.false_positive_rate) == (1, 1)
    calibration = ranking.calibration()
    assert calibration.observed_to_expected == pytest.approx(16 / 24)
    assert calibration.brier == pytest.approx((16 * 0.81 + 224 * 0.01) / 240)
    assert [band.rows for band in calibration.bands] == [240]
