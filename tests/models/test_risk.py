import numpy as np
import polars as pl
import pytest
from scipy import stats

from esg_platform.models.base import Training
from esg_platform.models.risk import LEVELS
from esg_platform.models.risk.baselines import Historical
from esg_platform.models.risk.filtered import FilteredHistory
from esg_platform.models.risk.tails import normal_tail, rolling_tails, sample_tail, student_tail


@pytest.mark.parametrize(
    ("tail", "law"), [(normal_tail(), stats.norm()), (student_tail(5), stats.t(5, scale=0.6**0.5))]
)
def test_standard_tails_match_scipy(tail, law):
    expected = [law.ppf(LEVELS), [law.expect(lb=law.ppf(p), conditional=True) for p in LEVELS]]
    np.testing.assert_allclose(tail, expected, rtol=1e-6)


def test_a_samples_tail_matches_numpy():
    losses = np.random.default_rng(0).normal(size=999)
    np.testing.assert_allclose(
        sample_tail(losses[:500])[0], np.quantile(losses[:500], LEVELS, method="weibull")
    )
    assert sample_tail(losses)[1, 2] == pytest.approx(np.sort(losses)[-10:].mean())


def test_historical_simulation_reads_the_last_500_returns():
    returns = np.random.default_rng(0).normal(0, 0.01, 700)
    inputs = Historical.inputs(pl.DataFrame({"symbol": "A", "log_return": returns}))
    ten_days = -np.expm1(np.convolve(returns, np.ones(10), "valid"))[-500:]
    found = Historical().predict(None, inputs, 400)
    np.testing.assert_allclose(found[-1, 3:6], np.quantile(ten_days, LEVELS, method="weibull"))
    assert np.isnan(found[0]).all()


def test_filtered_simulation_learns_a_tail_unlike_its_prior_and_scales_it():
    random = np.random.default_rng(0)
    deviations = random.uniform(0.01, 0.05, (60_000, 3))
    inputs = pl.DataFrame(deviations).insert_column(0, pl.Series("symbol", ["A"] * 60_000))
    gains = deviations * (1 - random.exponential(size=deviations.shape))
    model = FilteredHistory()
    found = model.predict(model.fit(Training(inputs, gains, np.arange(60_000)), 0), inputs[:1], 0)
    at_risk = stats.expon.ppf(LEVELS) - 1
    np.testing.assert_allclose(
        found[0, [0, 1, 2, 9, 10, 11]] / deviations[0, 0], [*at_risk, *at_risk + 1], rtol=0.03
    )


@pytest.mark.parametrize("seed", range(6))
def test_rolling_tails_equal_those_of_each_whole_window(seed):
    random = np.random.default_rng(seed)
    count, window = random.integers(500, 1500), random.choice([40, 250, 500])
    # Ties, and calm and wild stretches.
    losses = (random.standard_t(3, count) * np.exp(random.normal(0, 0.2, count).cumsum())).round(1)
    plain = sample_tail(np.lib.stride_tricks.sliding_window_view(losses, window))
    np.testing.assert_array_equal(rolling_tails(losses, window), plain)
