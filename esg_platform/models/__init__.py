"""Fit and predict. The walk-forward engine decides what a model may see."""
