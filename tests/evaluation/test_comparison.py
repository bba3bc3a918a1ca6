import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from esg_platform.evaluation.comparison import diebold_mariano, hac_variance, qlike
from esg_platform.evaluation.volatility import variance_interval


def test_qlike_is_zero_when_right_and_punishes_too_low_a_forecast_more():
    losses = qlike(np.ones(3), np.array([1, 0.5, 2]))
    assert losses == pytest.approx([0, 1 - np.log(2), np.log(2) - 0.5])


@pytest.mark.parametrize("lags", [0, 1, 7, 40])
def test_hac_variance_matches_statsmodels(lags):
    values = np.random.default_rng(lags).normal(size=300).cumsum()
    fit = sm.OLS(values, np.ones(300)).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    assert hac_variance(values, lags) == pytest.approx(300 * fit.bse[0] ** 2)


def test_the_corrected_test_without_lags_is_students_t():
    differences = np.random.default_rng(0).normal(0.3, size=17)
    test, reference = diebold_mariano(differences, lags=0), stats.ttest_1samp(differences, 0)
    assert (test.statistic, test.p_value) == pytest.approx((reference.statistic, reference.pvalue))


@pytest.mark.parametrize("horizon", [1, 5, 21])
def test_diebold_mariano_has_about_its_nominal_size_on_overlapping_losses(horizon):
    noise = np.random.default_rng(horizon).standard_t(5, size=(1500, 2000))
    overlapping = (np.convolve(row, np.ones(horizon), "valid") for row in noise)
    size = np.mean([diebold_mariano(row, horizon).p_value < 0.05 for row in overlapping])
    assert 0.035 < size < 0.085


def test_too_few_losses_give_no_verdict():
    assert diebold_mariano(np.arange(30.0), horizon=21).verdict == "too little data"


@pytest.mark.parametrize("bias", [0.5, 1, 2])
def test_intervals_reach_their_coverage_even_around_a_biased_forecast(bias):
    realised = np.random.default_rng(0).gamma(2, 1 / 2, 12_000)
    symbols = pl.Series(np.repeat(list("ABCD"), 3000))
    lower, upper = variance_interval(symbols, realised, np.full(12_000, bias), 5).T
    after_warm_up = np.arange(12_000) % 3000 > 500
    assert np.mean(((lower <= realised) & (realised <= upper))[after_warm_up]) == pytest.approx(
        0.9, abs=0.015
    )
