"""The accuracy of the models that are off by default, on the US stocks."""

from benchmarks.accuracy import ratios
from benchmarks.common import esg, reference_data, scratch_project
from esg_platform.models.volatility.registry import EXTRA


def main() -> None:
    with scratch_project(f"[volatility]\nextra_models = {list(EXTRA)}") as project:
        esg(project, "import", "prices", *(reference_data() / "prices/us").iterdir())
        esg(project, "import", "macro", *(reference_data() / "macro").glob("*.csv"))
        esg(project, "refresh", "--only", "volatility")
        print(ratios(project).write_csv(float_precision=3))
