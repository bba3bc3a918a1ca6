"""Volatility models by name."""

from esg_platform.models.base import Model
from esg_platform.models.volatility.arch_family import Egarch, SkewedGjr
from esg_platform.models.volatility.boosting import LightGbm, XgBoost
from esg_platform.models.volatility.ewma import Ewma
from esg_platform.models.volatility.garch import Garch
from esg_platform.models.volatility.har import Har
from esg_platform.models.volatility.neural import Network
from esg_platform.models.volatility.regression import Regression
from esg_platform.models.volatility.svr_garch import SvrGarch

BASELINE = "gjr_garch"

DEFAULT: dict[str, Model] = {
    "ewma": Ewma(),
    "garch": Garch(),
    "gjr_garch": Garch(asymmetric=True),
    "har": Har(),
    "regression": Regression(),
    "lightgbm": LightGbm(),
}

# Switched on by the setting volatility.extra_models.
EXTRA: dict[str, Model] = {
    "egarch": Egarch(),
    "gjr_skewt": SkewedGjr(),
    "xgboost": XgBoost(),
    "svr_garch": SvrGarch(),
    "lstm": Network("lstm"),
    "gru": Network("gru"),
    "cnn": Network("cnn"),
}
