import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from esg_platform.evaluation.svr_search import Grid, search_svr
from esg_platform.studies import svr_garch as study
from tests.projects import esg, small_market

SMALL = Grid((0.1, 10), (0.01, 0.1), (0.01, 1))


@pytest.mark.parametrize("protocol", study.PROTOCOLS)
@pytest.mark.parametrize("seed", range(2))
def test_the_search_chooses_as_grid_search_does(protocol, seed):
    problem = study.pose(study.simulated_returns("persistence 0.75", seed)[:300], protocol)
    grid = {"svr__C": SMALL.costs, "svr__epsilon": SMALL.epsilons, "svr__gamma": SMALL.gammas}
    reference = GridSearchCV(
        make_pipeline(StandardScaler(), SVR()),
        grid,
        scoring="neg_mean_squared_error",
        cv=problem.folds,
    )
    reference.fit(problem.inputs, problem.target)
    chosen, error = search_svr(problem.inputs, problem.target, problem.folds, SMALL, 1)
    assert list(vars(chosen).values()) == list(reference.best_params_.values())
    assert error == pytest.approx(-reference.best_score_, rel=1e-3)


def test_only_the_diagnostic_predicts_returns_that_are_unpredictable(workspace, monkeypatch):
    monkeypatch.setattr(study, "GRID", Grid((0.1,), (0.01,), (0.01,)))
    monkeypatch.setattr(study, "SEEDS", 2)
    assert "sees the answer" in workspace.run("study", "svr-garch")
    fit = dict(
        workspace.rows(
            "select protocol, avg(r) from studies.svr_garch_sensitivity "
            "where scenario like '%0.75' group by 1"
        )
    )
    assert fit["diagnostic"] > 0.98 and abs(fit["forecast"]) < 0.25
    assert workspace.sql("from studies.svr_garch_sensitivity").height == 5 * 2 * 2
    assert workspace.sql("from forecasts.volatility").is_empty()


def test_simulate_is_seeded_and_reports_its_own_paths(tmp_path):
    files = [tmp_path / "one.csv", tmp_path / "other.parquet"]
    printed = [esg("simulate", "--paths", 1, "--days", 50, "--to", file).text for file in files]
    returns = pl.read_csv(files[0])["log_return"].to_numpy()
    np.testing.assert_array_equal(returns, pl.read_parquet(files[1])["log_return"])
    wealth = np.append(1, np.exp(returns.cumsum()))
    shown = {line[:16].strip(): line.split()[-1] for line in printed[0].splitlines() if line}
    assert float(shown["terminal return"]) == pytest.approx(wealth[-1] - 1, rel=1e-4)
    assert float(shown["maximum drawdown"]) == pytest.approx(
        max(1 - wealth / np.maximum.accumulate(wealth)), rel=1e-4
    )


def test_simulate_fits_a_symbol_and_stores_its_paths(workspace):
    workspace.load("prices", small_market(1, dt.date(2019, 1, 1))[0])
    assert " real\n" in workspace.run("simulate", "--like", "aldso", "--paths", 3, "--days", 30)
    assert workspace.rows("select subject, count(*) from studies.simulated_paths group by 1") == [
        ("ALDSO", 90)
    ]
    assert "NOPE has no daily prices" in workspace.attempt("simulate", "--like", "nope").text
