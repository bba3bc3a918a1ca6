import datetime as dt

import numpy as np
import polars as pl
import pytest
from arch import arch_model
from sklearn.linear_model import GammaRegressor

from esg_platform.models.base import FitError, Training
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.arch_family import Egarch
from esg_platform.models.volatility.boosting import SLOW_REGIME, LightGbm, XgBoost
from esg_platform.models.volatility.ewma import Ewma
from esg_platform.models.volatility.garch import fit_garch
from esg_platform.models.volatility.har import Har
from esg_platform.models.volatility.pooled import Sample
from esg_platform.models.volatility.regression import gamma_ridge
from esg_platform.sources.simulated.market import simulate_market


def test_garch_reproduces_the_published_dem_gbp_estimates(reference_data):
    returns = pl.read_csv(reference_data / "dem_gbp_returns.csv")["rate"].to_numpy()
    fit = fit_garch(returns, student=False)
    published = [-0.00619041, 0.0107613, 0.153134, 0.805974]
    assert [fit.mean, fit.omega, fit.rise, fit.beta] == pytest.approx(published, rel=1e-4)


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_garch_forecasts_match_arch(asymmetric, seed):
    prices = simulate_market(1, dt.date(2010, 1, 1), dt.date(2020, 1, 1), seed).prices
    returns = np.diff(np.log(prices["close"].to_numpy()))
    fit = fit_garch(returns[:2000], asymmetric=asymmetric)
    reference = arch_model(100 * returns, o=int(asymmetric), dist="t").fit(
        last_obs=2000, disp="off", backcast=1e4 * fit.start, tol=1e-10
    )
    daily = reference.forecast(horizon=21, start=2000).variance.to_numpy() / 1e4
    expected = np.column_stack([daily[:, :days].mean(axis=1) for days in HORIZONS])
    np.testing.assert_allclose(fit.forecast(returns, 2000), expected, rtol=2e-3)
    assert fit.degrees_of_freedom == pytest.approx(reference.params["nu"], rel=1e-2)


def test_a_flat_series_is_a_named_failure():
    with pytest.raises(FitError, match="never moves"):
        fit_garch(np.zeros(500))


def test_ewma_follows_the_riskmetrics_recursion():
    squares = np.random.default_rng(0).normal(size=400) ** 2
    variance = squares[0]
    for square in squares[1:]:
        variance = 0.94 * variance + 0.06 * square
    inputs = Ewma.inputs(pl.DataFrame({"symbol": "A", "realised_variance": squares}))
    assert Ewma().predict(None, inputs, 399).tolist() == [pytest.approx([variance] * 3)]


def test_har_recovers_known_weights_from_noisy_targets():
    random = np.random.default_rng(0)
    inputs = np.column_stack([np.ones(40_000), random.lognormal(size=(40_000, 3))])
    weights = np.array([0.2, 0.1, 0.3, 0.4])
    targets = (inputs @ weights * random.gamma(2, 1 / 2, 40_000))[:, None]
    fitted = Har().fit(Training(pl.DataFrame(inputs), targets, np.array([])), 0)
    np.testing.assert_allclose(fitted[:, 0], weights, atol=0.02)


def test_egarch_matches_archs_simulated_forecasts():
    prices = simulate_market(1, dt.date(2010, 1, 1), dt.date(2018, 1, 1)).prices
    returns = np.diff(np.log(prices["close"].to_numpy()))
    fit = Egarch().fit(Training(pl.DataFrame({"r": returns}), np.array([]), np.array([])), 0)
    reference = arch_model(100 * returns, vol="EGARCH", o=1, dist="t").fit(disp="off")
    paths = reference.forecast(
        horizon=21, method="bootstrap", simulations=20_000, random_state=np.random.RandomState(0)
    )
    daily = paths.variance.to_numpy()[-1] / 1e4
    np.testing.assert_allclose(
        fit.forecast(returns)[-1], [daily[:h].mean() for h in HORIZONS], rtol=0.02
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_gamma_ridge_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    count = random.choice([250, 5000])
    inputs = random.standard_t(4, (count, 6)) @ random.normal(size=(6, 6)) / 5
    inputs[:, 0] = 0
    inputs -= inputs.mean(axis=0)
    targets = np.exp(inputs[:, 1:3].T) * random.standard_t(3, (2, count)) ** 2 + 1e-8
    penalties = [20, 400]
    intercepts, slopes = gamma_ridge(inputs, targets, np.outer(penalties, np.ones(6)))
    for at, penalty in enumerate(penalties):
        reference = GammaRegressor(alpha=penalty / count, solver="newton-cholesky", tol=1e-10)
        reference.fit(inputs, targets[at])
        np.testing.assert_allclose(slopes[at], reference.coef_, atol=2e-4)
        assert intercepts[at] == pytest.approx(reference.intercept_, abs=2e-4)


@pytest.mark.parametrize("model", [LightGbm(trees=10), XgBoost(trees=10)])
def test_trees_ignore_the_slow_regime_at_the_longest_horizon_only(model):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(20_000, 2))
    targets = np.exp(np.tile(inputs[:, :1], 3))
    learned = model.learn(Sample([SLOW_REGIME[0], "returns__1"], inputs, targets, 1, 0))
    low, high = model.log_ratios(learned, np.array([[-1.0, 0], [1, 0]]))
    assert (high > low).tolist() == [True, True, False]
