"""Risk models by name."""

from esg_platform.models.base import Model
from esg_platform.models.risk.baselines import Historical, NormalEwma
from esg_platform.models.risk.filtered import FilteredHistory

BASELINE = "historical"

DEFAULT: dict[str, Model] = {
    "historical": Historical(),
    "normal_ewma": NormalEwma(),
    "ensemble": FilteredHistory(),
}
