-- The newest ensemble volatility forecast of each symbol.
-- key: symbol, horizon_days
-- view: true
-- age_days: Days from the origin to the day of the query.
-- is_stale: Whether age_days exceeds the setting stale_after_days.
select
    symbol,
    horizon_days,
    origin_date,
    target_date,
    model,
    volatility,
    lower,
    upper,
    current_date - origin_date as age_days,
    current_date > fresh_until as is_stale
from forecasts.volatility
inner join forecasts.origins using (symbol, origin_date, horizon_days)
where model = 'ensemble'
order by symbol, horizon_days
