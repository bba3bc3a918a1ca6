"""The published protocols, run on the user's data and set beside honest baselines."""
