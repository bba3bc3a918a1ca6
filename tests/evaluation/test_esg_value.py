import datetime as dt

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import Ridge

from benchmarks.planted import START, planted_panel, planted_verdict
from esg_platform.evaluation.esg_value import PENALTY, Grid, Trial, judge, swapped, try_esg
from esg_platform.features.monthly import score_ranks
from esg_platform.forecasts.esg_value import provider_trials


def test_useless_scores_do_not_help_and_a_planted_effect_does():
    assert "helps" not in {planted_verdict(seed, 0, firms=60)["verdict"] for seed in range(5)}
    assert {planted_verdict(seed, 0.03, firms=60)["verdict"] for seed in range(3)} == {"helps"}


def test_scores_get_no_credit_for_a_firms_lasting_volatility_error():
    # In these seeds, useless scores happen to rank the firms as those errors do.
    assert all(planted_verdict(seed, 0, 11, "volatility")["p_value"] > 0.05 for seed in (0, 7, 24))
    assert planted_verdict(0, 0.1, 60, "volatility")["verdict"] == "helps"


def test_the_pillar_with_the_effect_is_named():
    trials = provider_trials(*planted_panel(0, 0.03, firms=60), {"return": 0}, START)["return"]
    verdicts = [row["verdict"] for row in judge([trials[pillar] for pillar in "esg"])]
    assert verdicts[0] == "helps" and "helps" not in verdicts[1:]


def test_losses_are_those_of_a_plain_walk_forward_ridge():
    random, months = (
        np.random.default_rng(0),
        np.arange("2010-03", "2016-01", dtype="datetime64[M]"),
    )
    values = random.normal(size=(len(months), 20, 4))
    values[..., 0] += values[..., 1] + values[..., 3]
    values[random.random(values.shape) < 0.1] = np.nan
    grid = Grid(months, values[..., 0], values[..., 1:2], values[..., 2:], [None] * 20)
    trial = try_esg(grid, {"second": [1]}, np.datetime64("2013-01"), 0)["second"]

    rows = pl.DataFrame(values.reshape(-1, 4), ["y", "x", "unread", "esg"], orient="row")
    rows = rows.with_columns(month=months.astype("datetime64[D]").repeat(20)).fill_nan(None)
    columns = pl.exclude("month")
    rows = rows.drop_nulls("y").with_columns((columns - columns.mean().over("month")).fill_null(0))

    def losses(inputs):
        for month in months[months >= np.datetime64("2013-01")].tolist():
            past = rows.filter(pl.col("month") < dt.date(month.year - 1, 12, 1))
            now = rows.filter(month=month)
            ridge = Ridge(PENALTY, fit_intercept=False).fit(past[inputs], past["y"])
            yield np.mean((now["y"].to_numpy() - ridge.predict(now[inputs])) ** 2)

    np.testing.assert_allclose(trial.gains, np.subtract([*losses(["x"])], [*losses(["x", "esg"])]))


def test_helps_needs_the_corrected_test_and_the_placebos():
    gains = np.random.default_rng(3).normal(size=100)
    gains += 0.19 - gains.mean()
    fit = sm.OLS(gains, np.ones(100)).fit(
        cov_type="HAC", cov_kwds={"maxlags": 4, "use_correction": True}
    )
    good, short = Trial(50, gains, 10, 1, 0.01), Trial(50, gains[:23], 10, 1, 0.01)
    alone, untested = judge([good, short])
    assert alone["p_value"] == pytest.approx(stats.t.sf(fit.tvalues[0], 99))
    assert (alone["verdict"], untested["verdict"]) == ("helps", "too little data")
    assert judge([good] * 4)[0]["verdict"] == "no evidence"
    assert judge([Trial(50, gains, 10, 1, 0.06)])[0]["verdict"] == "no evidence"
    assert judge([Trial(50, -gains, 10, 1, 0.9)])[0]["verdict"] == "no evidence"
    assert judge([Trial(50, -gains, 10, 1, 0.96)])[0]["verdict"] == "hurts"


def test_placebos_swap_within_sectors_and_small_sectors_form_one_group():
    sectors, random = ["banks"] * 5 + ["mines"] * 4 + [None] * 6, np.random.default_rng(0)
    donors = np.array([swapped(sectors, random) for _ in range(200)])
    assert (np.sort(donors, axis=1) == np.arange(15)).all()
    assert set(donors[:, 0]) == set(range(5)) and set(donors[:, 5]) == set(range(5, 15))


def test_a_rank_uses_only_scores_known_by_the_months_earliest_origin():
    months, scores = planted_panel(0, 0, firms=8)
    ends, key = (
        months["month"].filter(months["month"] <= dt.date(2012, 6, 30)),
        ["pillar", "symbol", "month"],
    )
    known = scores.filter(pl.col("available_date") <= dt.date(2012, 6, 26))
    assert score_ranks(ends, known).sort(key).equals(score_ranks(ends, scores).sort(key))
