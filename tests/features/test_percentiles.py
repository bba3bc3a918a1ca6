import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy.stats import percentileofscore

from esg_platform.features.percentiles import with_percentiles


@pytest.mark.parametrize("seed", range(3))
def test_percentiles_match_a_plain_ranking_of_what_was_known(seed):
    random = np.random.default_rng(seed)
    rows = [
        {
            "provider": "p",
            "pillar": "esg",
            "scale": scale,
            "higher_is_better": scale == "score",
            "symbol": f"F{firm}",
            "score": float(random.integers(10)),
            "period_end": dt.date(year, 12, 31),
            "available_date": dt.date(
                year + int(random.choice([1, 1, 3])), int(random.integers(1, 4)), 1
            ),
        }
        for scale in ("score", "risk")
        for firm in range(12)
        for year in range(2015, 2020)
    ]
    for row in with_percentiles(pl.DataFrame(rows)).to_dicts():
        known = [
            r
            for r in rows
            if r["scale"] == row["scale"] and r["available_date"] <= row["available_date"]
        ]
        newest = {r["symbol"]: r for r in sorted(known, key=lambda r: r["period_end"])}.values()
        field = [
            r["score"] for r in newest if (row["available_date"] - r["available_date"]).days <= 550
        ]
        if len(field) < 5:
            assert row["percentile"] is None
        else:
            rank = percentileofscore(field, row["score"], kind="mean")
            assert row["percentile"] == pytest.approx(
                rank if row["higher_is_better"] else 100 - rank
            )
