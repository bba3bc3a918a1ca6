"""Currencies, and the symbols of their exchange rates."""

from collections.abc import Collection

HUNDREDTHS = {"GBp": "GBP", "GBX": "GBP", "ZAc": "ZAR", "ILA": "ILS"}


def whole_currency(currency: str) -> tuple[str, float]:
    """The currency, and how much of it one quoted unit is."""
    return (HUNDREDTHS[currency], 0.01) if currency in HUNDREDTHS else (currency, 1.0)


def rate_symbol(currency: str, base: str) -> str:
    """As Yahoo spells the price of `currency` in `base`."""
    return f"{currency}{base}=X"


def find_rate(currency: str, base: str, symbols: Collection[str]) -> tuple[str, int] | None:
    """The rate's symbol, and the power that turns its price into that of `currency`."""
    for symbol, power in ((rate_symbol(currency, base), 1), (rate_symbol(base, currency), -1)):
        if symbol in symbols:
            return symbol, power
    return None
