"""Models of value at risk and expected shortfall, as positive losses in simple returns."""

from itertools import product

HORIZONS = (1, 10, 20)
LEVELS = (0.95, 0.975, 0.99)
# A model's output has the value at risk of each case, then the expected shortfall of each.
CASES = list(product(HORIZONS, LEVELS))
