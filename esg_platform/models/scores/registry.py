"""Score models by name."""

from esg_platform.models.base import Model
from esg_platform.models.scores.baselines import Drift
from esg_platform.models.scores.ensemble import ScoreEnsemble
from esg_platform.models.scores.stack import Stack

BASELINE = "drift"

DEFAULT: dict[str, Model] = {
    "last": Drift(drifts=False),
    "drift": Drift(),
    "sgm_brr": Stack(),
    "ensemble": ScoreEnsemble(),
}
