"""The walk-forward engine, losses, comparison tests and calibration."""
