-- Each symbol's last issued ensemble forecast, beside the one issued before it.
-- key: symbol, horizon_days
-- view: true
-- previous_origin_date: The origin of the forecast issued before.
-- previous_volatility: The forecast issued before.
-- change: volatility over previous_volatility, less one.
select
    symbol,
    horizon_days,
    issued_at,
    origin_date,
    volatility,
    lag(origin_date) over issues as previous_origin_date,
    lag(volatility) over issues as previous_volatility,
    volatility / previous_volatility - 1 as change
from ledger.volatility
where model = 'ensemble'
window issues as (partition by symbol, horizon_days order by issued_at)
qualify lead(issued_at) over issues is null
order by symbol, horizon_days
