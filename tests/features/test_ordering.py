import numpy as np
import polars as pl
import pytest

from esg_platform.features.ordering import by_symbol_and_date


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_the_order_is_that_of_a_plain_sort(count):
    random = np.random.default_rng(count)
    rows = pl.DataFrame(
        {
            "symbol": random.choice(["A", "AA", "B.L", "É", "^X", "portfolio:a"], count).tolist(),
            "date": random.integers(-30_000, 30_000, count).astype("datetime64[D]"),
        },
        schema={"symbol": pl.String, "date": pl.Date},
    )
    assert by_symbol_and_date(rows).equals(rows.sort("symbol", "date"))
