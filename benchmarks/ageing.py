"""250 nights in a row on a small project: whether a night slows down, and what grows on disk."""

import datetime as dt
import time
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.common import scratch_project
from esg_platform.assets.launch import refresh
from esg_platform.sources.simulated.market import simulate_market

NIGHTS, SHOWN_EVERY = 250, 50


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6


def main() -> None:
    market = simulate_market(4, dt.date(2020, 1, 1), dt.date(2024, 12, 31))
    prices = market.prices.drop("true_variance", "frequency")
    dates = prices["date"].unique().sort().tail(NIGHTS)
    with scratch_project("backtest_start = 2023-01-01\nworkers = 1") as project:
        inbox, times = project.data / "inbox/prices", []
        inbox.mkdir(parents=True)
        prices.filter(pl.col("date") < dates[0]).write_csv(inbox / "history.csv")
        refresh(project)
        for count, date in enumerate(dates, start=1):
            prices.filter(date=date).write_csv(inbox / f"{date}.csv")
            started = time.perf_counter()
            refresh(project)
            times.append(time.perf_counter() - started)
            if count % SHOWN_EVERY == 0:
                paths = (project.warehouse, project.cache, project.dagster_home)
                sizes = ", ".join(f"{path.name} {megabytes(path):.1f} MB" for path in paths)
                print(
                    f"night {count}: {median(times[-SHOWN_EVERY:]):.2f} s; {sizes}",
                    flush=True,
                )
