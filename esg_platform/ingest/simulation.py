"""Loads the simulated market into a project."""

import datetime as dt

from esg_platform.digest import digest
from esg_platform.ingest.deliveries import deliver
from esg_platform.sources.simulated.market import simulate_market
from esg_platform.warehouse.store import Store
from esg_platform.warehouse.tables import raw


def load_simulated_market(store: Store, firms: int, start: dt.date, end: dt.date) -> None:
    identity = digest(firms, start, end)
    if store.execute("from ops.imports where content_digest = $identity", identity=identity):
        return
    market = simulate_market(firms, start, end)
    prices = {raw.PRICES: market.prices, raw.SECURITIES: market.securities}
    deliver(store, "prices", "simulated", prices, content_digest=identity)
    deliver(store, "macro", "simulated", {raw.MACRO: market.macro})
