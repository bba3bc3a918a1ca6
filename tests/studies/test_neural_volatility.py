import datetime as dt

import numpy as np
import pytest
from sklearn import metrics

from esg_platform.evaluation.errors import error_measures
from esg_platform.studies import neural_volatility as study
from esg_platform.studies.rolling_window import outcomes, window_forecasts
from tests.projects import Workspace, small_market

pytestmark = pytest.mark.xdist_group("tensorflow")


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("study"))
    prices, macro = small_market(1, dt.date(2019, 1, 1))
    workspace.load("prices", prices)
    workspace.load("macro", macro.filter(series="EFFR"))
    workspace.run("refresh", "--only", "volatility")
    return workspace


def test_error_measures_match_scikit_learn():
    actual, predicted = np.random.default_rng(0).uniform(1, 2, (2, 50))
    found = error_measures(actual, predicted)
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(actual, predicted))
    assert found["mape"] == pytest.approx(metrics.mean_absolute_percentage_error(actual, predicted))
    assert found["nse"] == pytest.approx(metrics.r2_score(actual, predicted))
    assert found["rsr"] == pytest.approx(found["rmse"] / actual.std())


def test_given_the_unknown_return_the_window_gives_tomorrows_volatility():
    returns = np.random.default_rng(0).normal(0, 0.01, 40)
    found = outcomes(returns[:-1], returns[1:, None])[-1, 0]
    assert found == pytest.approx(100 * 252**0.5 * returns[-21:].std(ddof=1))


def test_no_baseline_reads_a_later_day(studied):
    days = studied.sql(
        "from features.daily left join features.expected_variance "
        "using (symbol, date) order by date"
    )[1:]
    whole, cut = window_forecasts(days, 400), window_forecasts(days[:450], 400)
    for name in whole:
        np.testing.assert_allclose(cut[name][400:], whole[name][400:450])


def test_the_study_fills_its_tables_from_the_command(studied, monkeypatch):
    monkeypatch.setattr(study, "CELLS", ("cnn",))
    monkeypatch.setattr(study, "SIZES", (4,))
    monkeypatch.setattr(study, "DEFAULT", study.Effort((16,), 1, 8, 4, False, None))
    studied.project.settings_file.write_text("workers = 1")
    printed = studied.run("study", "neural-volatility", "--symbol", "aldso")
    assert "cnn_4" in printed and "vix, unemployment, sentiment, dollar_index" in printed
    assert studied.rows(
        "select count(*), count(*) filter (is_winner) from studies.neural_volatility_tuning"
    ) == [(9, 1)]
    predictions = studied.sql(
        "from studies.neural_volatility_predictions where model = 'persistence'"
    )
    truth = studied.sql(
        "select date, 100 * volatility_21d as today, lag(today) over (order by date) as before "
        "from features.daily"
    )
    both = predictions.join(truth, on="date")
    np.testing.assert_allclose(both[["actual", "predicted"]], both[["today", "before"]])
    assert set(studied.sql("from studies.neural_volatility_tests")["test"]) == {
        "dagostino_pearson",
        "diebold_mariano",
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs --symbol"),
        (["--symbol", "nope"], "NOPE has no daily"),
        (["--symbol", "aldso", "--start", "2021-01-01"], "needs 500 sessions"),
    ],
)
def test_bad_requests_are_named(studied, arguments, words):
    assert words in studied.attempt("study", "neural-volatility", *arguments).text
