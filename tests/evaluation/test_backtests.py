import datetime as dt

import numpy as np
import polars as pl
import pytest
from arch.bootstrap import MCS
from scipy import stats

from esg_platform.evaluation import backtests
from esg_platform.evaluation.confidence_set import confidence_p_values
from esg_platform.evaluation.risk import separate_windows


def breaches(count, days):
    return (np.arange(days) < count) * 1.0


@pytest.mark.parametrize(
    ("tail", "days", "fewest", "most"),
    [(0.01, 1000, 5, 16), (0.05, 1000, 38, 64), (0.05, 255, 7, 20)],
)
def test_kupiec_accepts_the_counts_that_he_published(tail, days, fewest, most):
    accepted = [n for n in range(100) if backtests.kupiec(breaches(n, days), tail) > 0.05]
    assert accepted == list(range(fewest, most + 1))


def test_the_traffic_light_has_basels_zones():
    zones = [backtests.traffic_light(breaches(count, 250)) for count in range(12)]
    assert zones == ["green"] * 5 + ["yellow"] * 5 + ["red"] * 2


def test_christoffersen_matches_scipys_likelihood_ratio_test():
    hits = np.array([0, 0, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0], float)
    reference = stats.chi2_contingency([[10, 3], [3, 3]], False, "log-likelihood")
    assert backtests.christoffersen(hits) == pytest.approx(reference.pvalue)


def test_the_shortfall_test_agrees_with_a_bootstrap():
    random = np.random.default_rng(1)
    excesses = random.exponential(size=80) - 0.8
    resampled = stats.ttest_1samp(random.choice(excesses, (20_000, 80)), excesses.mean(), axis=1)
    bootstrap = np.mean(resampled.statistic >= stats.ttest_1samp(excesses, 0).statistic)
    assert backtests.shortfall_test(excesses) == pytest.approx(bootstrap, abs=0.012)


def test_each_test_has_about_its_nominal_size():
    random = np.random.default_rng(0)
    limit, found = stats.norm.isf(0.05), []
    shortfall = stats.norm.pdf(limit) / 0.05
    for _ in range(600):
        losses = 0.6 * random.normal(size=(1500, 1)) + 0.8 * random.normal(size=(1500, 12))
        hits = (losses > limit) * 1.0
        excesses = (hits * (losses / shortfall - 1)).mean(axis=1)
        found.append(
            [
                backtests.kupiec(hits[:, 0], 0.05),
                backtests.christoffersen(hits[:, 0]),
                backtests.shortfall_test(losses[hits[:, 0] > 0, 0] / shortfall - 1),
                backtests.pooled_coverage(hits.mean(axis=1), 0.05),
                backtests.pooled_independence(hits.mean(axis=1)),
                backtests.shortfall_test(excesses[hits.any(axis=1)]),
            ]
        )
    np.testing.assert_allclose(np.mean(np.array(found) < 0.05, axis=0), 0.05, atol=0.03)


def test_the_joint_loss_is_least_at_the_true_pair():
    losses = stats.norm.ppf(np.linspace(0, 1, 100_001)[1:-1])
    scales = [(a, b) for a in (0.9, 1, 1.1) for b in (0.9, 1, 1.1)]
    means = [backtests.fissler_ziegel(losses, 1.96 * a, 2.338 * b, 0.025).mean() for a, b in scales]
    assert scales[np.argmin(means)] == (1, 1)


def test_the_confidence_set_matches_arch_and_has_its_size():
    random = np.random.default_rng(3)
    losses = random.normal(size=(1000, 4)) + np.array([0, 0.03, 0.09, 0.3])
    reference = MCS(losses, 0.1, 4000, 10, bootstrap="circular", seed=0)
    reference.compute()
    np.testing.assert_allclose(
        confidence_p_values(losses), reference.pvalues.sort_index()["Pvalue"], atol=0.04
    )
    size = np.mean(
        [confidence_p_values(random.normal(size=(500, 3))).min() < 0.1 for _ in range(400)]
    )
    assert 0.06 < size < 0.16


def test_windows_do_not_overlap_even_across_many_holidays():
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2023, 1, 1), eager=True)
    days = days.filter(days.dt.weekday() < 6).sample(fraction=0.9, seed=0).sort()
    outcomes = pl.DataFrame({"symbol": "A", "origin_date": days, "end_date": days.shift(-10)})
    windows = separate_windows(outcomes.drop_nulls(), 10)
    assert windows.height > 35
    assert (windows["origin_date"][1:] >= windows["end_date"][:-1]).all()
