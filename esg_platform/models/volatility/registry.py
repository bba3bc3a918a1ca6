"""Volatility models by name."""

from esg_platform.models.base import Model
from esg_platform.models.volatility.ewma import Ewma
from esg_platform.models.volatility.garch import Garch
from esg_platform.models.volatility.har import Har

BASELINE = "gjr_garch"

DEFAULT: dict[str, Model] = {
    "ewma": Ewma(),
    "garch": Garch(),
    "gjr_garch": Garch(asymmetric=True),
    "har": Har(),
}

# Switched on by the setting volatility.extra_models.
EXTRA: dict[str, Model] = {}
