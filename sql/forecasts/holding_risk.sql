-- Each holding's contribution to its portfolio's newest risk. They add up to the portfolio's.
-- key: portfolio, symbol, horizon_days, level
-- view: true
-- volatility: Its contribution to the annualised volatility.
-- value_at_risk: Its contribution to the value at risk.
-- expected_shortfall: Its contribution to the expected shortfall.
-- value_at_risk_money: Its contribution to the value at risk, in the base currency.
select
    portfolio,
    symbol,
    horizon_days,
    level,
    origin_date,
    weight,
    risk_share,
    risk_share * volatility as volatility,
    risk_share * value_at_risk as value_at_risk,
    risk_share * expected_shortfall as expected_shortfall,
    risk_share * value_at_risk_money as value_at_risk_money
from forecasts.contributions
inner join forecasts.portfolio_risk using (portfolio, horizon_days, origin_date)
order by all
