-- The newest ensemble value at risk and expected shortfall of each security.
-- key: symbol, horizon_days, level
-- view: true
-- age_days: Days from the origin to the day of the query.
-- is_stale: Whether age_days exceeds the setting stale_after_days.
select
    symbol,
    horizon_days,
    level,
    origin_date,
    target_date,
    model,
    value_at_risk,
    expected_shortfall,
    current_date - origin_date as age_days,
    current_date > fresh_until as is_stale
from forecasts.risk
inner join forecasts.origins using (symbol, origin_date, horizon_days)
where model = 'ensemble'
order by symbol, horizon_days, level
