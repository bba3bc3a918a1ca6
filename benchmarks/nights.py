"""The 45 real symbols through `esg refresh`: the first build, one more day, and nothing new."""

import polars as pl

from benchmarks.common import esg, reference_data, scratch_project, timed
from esg_platform.project import Project

# The stocks' files end here. Rows that arrive for an earlier year would refit later pooled models.
LAST_DAY = "2024-03-08"


def refresh_with(project: Project, rows: pl.Expr, name: str) -> None:
    folder = project.root / "arrived"
    folder.mkdir(exist_ok=True)
    for universe in ("us", "etf"):
        for file in (reference_data() / "prices" / universe).iterdir():
            pl.read_csv(file, infer_schema=False).filter(rows).write_csv(folder / file.name)
    esg(project, "import", "prices", *folder.iterdir())
    print(f"{name}: {timed(lambda: esg(project, 'refresh'))[0]:.1f} s", flush=True)


def main() -> None:
    with scratch_project() as project:
        esg(project, "import", "macro", *(reference_data() / "macro").glob("*.csv"))
        refresh_with(project, pl.col("Date") < LAST_DAY, "first build")
        refresh_with(project, pl.col("Date") <= LAST_DAY, "one more day")
        refresh_with(project, pl.col("Date") <= LAST_DAY, "nothing new")
