"""The 45 real symbols through `esg refresh`: the first build, one more day, and nothing new."""

import polars as pl

from benchmarks.common import esg, reference_data, scratch_project, timed


def main() -> None:
    data = reference_data()
    files = [*(data / "prices/us").iterdir(), *(data / "prices/etf").iterdir()]
    with scratch_project() as project:
        (project.root / "yesterday").mkdir()
        for file in files:
            pl.read_csv(file, infer_schema=False)[:-1].write_csv(
                project.root / "yesterday" / file.name
            )
        esg(project, "import", "prices", *(project.root / "yesterday").iterdir())
        esg(project, "import", "macro", *(data / "macro").glob("*.csv"))
        print(f"first build: {timed(lambda: esg(project, 'refresh'))[0]:.1f} s", flush=True)
        esg(project, "import", "prices", *files)
        for name in ("one more day", "nothing new"):
            print(f"{name}: {timed(lambda: esg(project, 'refresh'))[0]:.1f} s", flush=True)
