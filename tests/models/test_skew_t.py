import numpy as np
import pytest
from scipy import integrate, stats

from esg_platform.errors import UserError
from esg_platform.models.skew_t import SkewT
from esg_platform.sources.simulated.green_assets import fit_process, green_asset


@pytest.mark.parametrize("law", [SkewT(0, 7), SkewT(4, 6), SkewT(-1.5, 12)])
def test_the_density_has_unit_mass_and_the_stated_moments(law):
    moments = [
        integrate.quad(lambda x, k=k: x**k * np.exp(law.log_density(x)), -np.inf, np.inf)[0]
        for k in range(5)
    ]
    assert moments == pytest.approx([1, 0, 1, law.skewness, law.kurtosis], abs=1e-5)


def test_its_limits_are_scipys_t_and_skew_normal():
    x = np.linspace(-2, 3, 11)
    np.testing.assert_allclose(SkewT(0, 5).log_density(x), stats.t(5, scale=0.6**0.5).logpdf(x))
    normal = stats.skewnorm(3)
    expected = normal.logpdf(normal.mean() + normal.std() * x) + np.log(normal.std())
    np.testing.assert_allclose(SkewT(3, 1e7).log_density(x), expected, atol=1e-4)


@pytest.mark.parametrize("law", [SkewT.with_moments(2.8, 34.12), SkewT(-2, 3)])
def test_draws_match_the_density(law):
    x = np.linspace(-200, 200, 400_001)
    cumulative = integrate.cumulative_trapezoid(np.exp(law.log_density(x)), x, initial=0)
    draws = law.draw(np.random.default_rng(0), (50_000,))
    assert stats.kstest(draws, lambda values: np.interp(values, x, cumulative)).pvalue > 0.01


@pytest.mark.parametrize("moments", [(2.8, 34.12), (0, 3.1), (-0.4, 3.5), (-1, 10), (3.2, 60)])
def test_target_moments_are_met(moments):
    law = SkewT.with_moments(*moments)
    assert (law.skewness, law.kurtosis) == pytest.approx(moments, abs=1e-6)


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        ({"freedom": 2}, "no variance"),
        ({"skewness": 2, "kurtosis": 5}, "skewness lies within"),
        ({"kurtosis": 2.5}, "kurtosis from"),
        ({"alpha": 0.15, "beta": 0.85}, "--start-variance"),
        ({"alpha": 2, "beta": 2, "start_variance": 1}, "explodes by day"),
        ({"mean": float("nan")}, "finite"),
        ({"autocorrelation": 1}, "between -1 and 1"),
    ],
)
def test_impossible_processes_are_refused_with_the_reason(chosen, words):
    with pytest.raises(UserError, match=words):
        green_asset(**chosen).simulate(np.random.default_rng(0), 1000, 2)


def test_paths_have_the_chosen_mean_volatility_and_autocorrelation():
    returns, _ = green_asset(slant=1, freedom=10, autocorrelation=0.3).simulate(
        np.random.default_rng(0), 2000, 500
    )
    lagged = np.corrcoef(returns[1:].ravel(), returns[:-1].ravel())[0, 1]
    assert (returns.std(), lagged) == pytest.approx((0.03, 0.3), rel=0.02)
    assert returns.mean() == pytest.approx(0.0005, abs=1.5e-4)


def test_fitting_recovers_known_parameters():
    true = green_asset(slant=-2, freedom=6, autocorrelation=0.1)
    found = fit_process(true.simulate(np.random.default_rng(1), 15_000, 1)[0][:, 0])
    assert (found.alpha, found.beta, found.autocorrelation) == pytest.approx(
        (0.1, 0.85, 0.1), abs=0.02
    )
    assert (found.shocks.slant, found.shocks.freedom, found.omega) == pytest.approx(
        (-2, 6, true.omega), rel=0.15
    )
