"""Models of the mean daily variance over each of the horizons."""

HORIZONS = (1, 5, 21)
