"""A few forecasts in, and the default export out."""

import datetime as dt

import duckdb
import polars as pl
import pytest

from esg_platform.warehouse.catalog import catalog
from esg_platform.warehouse.schema import create
from tests.projects import Workspace

DAY = dt.date(2023, 12, 29)
ROWS = """
insert into core.securities by name select 'A' as symbol, 'Alpha' as name;
insert into core.holdings by name select 'CORE' as portfolio, unnest(['A', 'CASH EUR']) as symbol;
insert into forecasts.origins values ('A', 1, '2023-12-29', '2024-01-02', '2024-01-03');
insert into forecasts.volatility
    select 'A', '2023-12-29', 1, unnest(['ensemble', 'ewma']), 0.2, 0.1, 0.3;
insert into forecasts.risk
    select symbol, '2023-12-29', horizon, 0.99, model, 0.02, 0.03
    from (values ('A'), ('portfolio:CORE')) as s(symbol), (values (1), (10)) as h(horizon),
        (values ('ensemble'), ('normal')) as m(model);
insert into features.outcomes values ('A', '2023-12-29', 1, '2024-01-02', 0.4, -0.025);
insert into forecasts.portfolios by name select
    'CORE' as portfolio, '2023-12-29' as origin_date, 1 as horizon_days, -0.01 as realised_return;
insert into forecasts.contributions
    select 'CORE', unnest(['A', 'CASH EUR']), 1, '2023-12-29', 0.5, 0.5;
insert into forecasts.returns values ('A', '2023-12-29', 'ensemble', 0, -0.1, 0.1, '2024-01-31');
insert into features.monthly by name
    select 'A' as symbol, unnest(['2023-12-31', '2024-01-31']) as month,
        unnest([0.5, ln(1.05)]) as log_return;
insert into forecasts.scores
    values ('p', 'A', 'esg', 2024, '2023-10-31', 'ensemble', 50, 45, 55, 0.1, 's', 49, 21),
        ('q', 'A', 'esg', 2024, '2023-10-31', 'ensemble', 2, 1.0000000000000002, 3, 0, 's', 2, 21);
insert into features.firm_years by name select
    unnest(['p', 'q']) as provider, 'A' as symbol, 'esg' as pillar, 's' as scale, 2024 as year,
    '2023-10-31' as origin_date, unnest([60, 1]) as outcome, '2025-06-30' as outcome_date;
insert into metrics.volatility by name select '(all)' as symbol, 1 as horizon_days;
"""


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("star"))
    workspace.project.data.mkdir()
    with duckdb.connect(workspace.project.warehouse) as warehouse:
        warehouse.begin()
        for table in catalog().values():
            create(warehouse, table)
        warehouse.execute(ROWS).fetchall()
        warehouse.commit()
    out = workspace.project.root / "out"
    workspace.run("export", "--format", "parquet", "--to", out)
    return {file.stem: pl.read_parquet(file) for file in out.glob("*.parquet")}


def test_every_key_is_in_its_dimension_once(star):
    symbols, dates = star["bi.securities"]["symbol"], star["bi.dates"]["date"]
    assert symbols.is_unique().all()
    assert dates.equals(pl.date_range(dt.date(2023, 1, 1), dt.date(2025, 12, 31), eager=True))
    used = {symbol for table in star.values() for symbol in table.get_column("symbol", default=[])}
    assert used == set(symbols)
    for table in star.values():
        for column in table.select(pl.col(pl.Date)):
            assert set(column.drop_nulls()) <= set(dates)
    assert dict(star["bi.securities"].select("symbol", "kind").rows()) == {
        "(all)": "all",
        "A": "security",
        "CASH EUR": "cash",
        "portfolio:CORE": "portfolio",
    }
    assert star["bi.portfolio_risk"]["symbol"].to_list() == ["portfolio:CORE"]


def test_each_ensemble_forecast_is_beside_its_outcome(star):
    assert star["bi.volatility_history"].rows() == [("A", DAY, 1, 0.2, 0.1, 0.3, 0.4, False)]
    assert star["bi.risk_history"].select("symbol", "realised_return", "is_breach").rows() == [
        ("A", -0.025, True),
        ("portfolio:CORE", -0.01, False),
    ]
    assert star["bi.return_history"].select("realised_return", "is_covered").rows() == [
        (pytest.approx(0.05), True)
    ]
    assert star["bi.score_history"].select("outcome", "is_covered").rows() == [
        (60, False),
        (1, True),
    ]
