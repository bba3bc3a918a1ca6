"""Ranks each score among the scores that were known when it became known."""

import numpy as np
import polars as pl

PEERS = ["provider", "pillar", "scale"]
FEWEST_PEERS = 5
# A firm whose newest score became known longer ago than this is no longer rated.
SHELF_LIFE = np.timedelta64(550, "D")


def with_percentiles(scores: pl.DataFrame) -> pl.DataFrame:
    """Adds `percentile`, 0 to 100, with higher better whatever `higher_is_better` says."""
    ordered = scores.sort("available_date", "period_end")
    ranked = [_ranked(peers) for peers in ordered.partition_by(PEERS)]
    return pl.concat(ranked) if ranked else scores


def _ranked(peers: pl.DataFrame) -> pl.DataFrame:
    firm, goodness, is_newest = (
        column.to_numpy()
        for column in peers.select(
            firm=pl.col("symbol").rank("dense") - 1,
            goodness=pl.col("score") * (2 * pl.col("higher_is_better").cast(pl.Float64) - 1),
            is_newest=pl.col("period_end") == pl.col("period_end").cum_max().over("symbol"),
        )
    )
    dates, starts = np.unique(peers["available_date"].to_numpy(), return_index=True)
    standing = np.full(firm.max() + 1, np.nan)
    known_since = np.full(len(standing), dates[0])
    percentiles = np.full(peers.height, np.nan)
    for date, rows in zip(dates, np.split(np.arange(peers.height), starts[1:]), strict=True):
        news = rows[is_newest[rows]]
        standing[firm[news]], known_since[firm[news]] = goodness[news], date
        field = np.sort(standing[np.isfinite(standing) & (date - known_since <= SHELF_LIFE)])
        if len(field) >= FEWEST_PEERS:
            below, up_to = (field.searchsorted(goodness[rows], side) for side in ("left", "right"))
            percentiles[rows] = 50 * (below + up_to) / len(field)
    return peers.with_columns(percentile=pl.Series(percentiles, nan_to_null=True))
