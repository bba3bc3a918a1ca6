"""A forecasting warehouse for ESG portfolios."""

import os

# Polars' streaming engine splits long tables into pieces that windows and sorts must join again,
# and adds floats in an order that varies, which would change the cache's keys.
os.environ.setdefault("POLARS_ENGINE_AFFINITY", "in-memory")
