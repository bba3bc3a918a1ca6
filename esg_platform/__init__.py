"""A forecasting warehouse for ESG portfolios."""
