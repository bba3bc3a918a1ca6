"""`esg import prices` on a long file, against pandas with the same checks and one insert.

The command does more than the peer: it archives the file and its rows, and stores returns too. So
its reading, validating and inserting are also timed on their own.
"""

import datetime as dt
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.common import esg, report, scratch_project, timed
from esg_platform.sources.simulated.market import simulate_market
from esg_platform.warehouse.tables.raw import PRICES
from esg_platform.warehouse.validation import rules

PEER = """
import json, sys, duckdb, numpy, pandas, great_expectations as gx

frame = pandas.read_csv(sys.argv[1], parse_dates=["date"]).assign(import_id=1, frequency="daily")
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
asset = context.data_sources.add_pandas("file").add_dataframe_asset("prices")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
checks = [getattr(gx.expectations, name)(**given) for name, given in json.loads(sys.argv[3])]
assert batch.validate(gx.ExpectationSuite("prices", checks)).success
if sys.argv[4] == "clean":
    frame = frame[frame.close > 0].sort_values(["symbol", "date"])
    move = numpy.log(frame.adjusted_close).groupby(frame.symbol).diff().abs()
    is_bad = ((move - numpy.log(100)).abs() < 0.4) | ((move == 0) & (frame.volume == 0))
    frame = frame.assign(is_jump=move > 0.3)[~is_bad]
with duckdb.connect(sys.argv[2]) as database:
    database.register("frame", frame)
    database.sql("create table prices as from frame")
"""
STORE_ONLY = """
import sys, esg_platform.cli as cli, esg_platform.ingest.core as core
core.CORE_STEPS.clear()
cli.main()
"""
CHECKS = json.dumps([(rule.expectation, rule.arguments) for rule in rules(PRICES)])


def ours(file: Path, cleaning: str) -> None:
    with scratch_project() as project:
        if cleaning == "clean":
            esg(project, "import", "prices", file)
        else:
            python(STORE_ONLY, "-C", project.root, "import", "prices", file)


def peer(file: Path, cleaning: str) -> None:
    with scratch_project() as project:
        python(PEER, file, project.root / "peer.duckdb", CHECKS, cleaning)


def python(script: str, *arguments: str | Path) -> None:
    subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, stdout=subprocess.DEVNULL
    )


def main() -> None:
    for firms in (40, 400):
        prices = simulate_market(firms, dt.date(2005, 1, 1), dt.date(2024, 3, 1)).prices
        with scratch_project() as project:
            file = project.root / "prices.csv"
            prices.drop("true_variance", "frequency", "currency").write_csv(file, float_precision=6)
            for cleaning in ("store only", "clean"):
                times = (timed(partial(side, file, cleaning), 3)[0] for side in (ours, peer))
                report(f"{prices.height:,} rows, {cleaning}", *times)
