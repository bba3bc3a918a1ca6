-- The newest risk of each portfolio, as a fraction and in the base currency.
-- key: portfolio, horizon_days, level
-- view: true
-- age_days: Days from the origin to the day of the query.
-- is_stale: Whether age_days exceeds the setting stale_after_days.
-- value_at_risk_money: value_at_risk times value.
-- expected_shortfall_money: expected_shortfall times value.
with newest as (
    select * from forecasts.portfolios
    qualify origin_date = max(origin_date) over (partition by portfolio)
)

select
    newest.portfolio,
    newest.horizon_days,
    risk.level,
    newest.origin_date,
    newest.volatility,
    risk.value_at_risk,
    risk.expected_shortfall,
    newest.value,
    risk.value_at_risk * newest.value as value_at_risk_money,
    risk.expected_shortfall * newest.value as expected_shortfall_money,
    newest.priced_share,
    newest.is_hypothetical,
    current_date - newest.origin_date as age_days,
    age_days > (select max(fresh_until - origin_date) from forecasts.origins) as is_stale
from newest
inner join forecasts.risk as risk
    on risk.symbol = 'portfolio:' || newest.portfolio
    and risk.origin_date = newest.origin_date
    and risk.horizon_days = newest.horizon_days
where risk.model = 'ensemble'
order by all
