"""`esg --help` and a small `esg sql`, against a bare script that runs the same query."""

import subprocess
import sys

from benchmarks.common import esg, report, scratch_project, timed
from esg_platform.project import Project

QUERY = "from forecasts.latest_volatility"
BARE = "import duckdb, sys; print(duckdb.connect(sys.argv[1], True).sql(sys.argv[2]).fetchall())"


def main() -> None:
    with scratch_project() as parent:
        esg(parent, "demo", "demo")
        project = Project(parent.root / "demo")
        command = [sys.executable, "-c", BARE, project.warehouse, QUERY]
        bare, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True), 10)
        report("esg --help", timed(lambda: esg(project, "--help"), 10)[0], bare)
        report("esg sql", timed(lambda: esg(project, "sql", QUERY), 10)[0], bare)
