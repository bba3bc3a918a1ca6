"""What runs every night: each module joins features, models and metrics to the warehouse."""
