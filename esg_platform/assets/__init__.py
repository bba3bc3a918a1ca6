"""Dagster wiring: each step is an asset with a check, and the last asset publishes."""
