"""Models of a firm's next yearly score.

Scores come rescaled to run from 0, the worst, to 1, the best. The target is the change from the
last score, and `fall` is the change that counts as a downgrade.
"""

OUTPUTS = ("change", "lower", "upper", "downgrade_probability")
FACT = "fact__"
