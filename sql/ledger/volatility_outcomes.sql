-- Each issued volatility forecast beside what happened, once its horizon has passed.
-- key: run_id, symbol, origin_date, horizon_days, model
-- view: true
-- is_covered: Whether the realised volatility fell inside the interval.
select
    issued.*,
    outcomes.end_date,
    outcomes.realised_volatility,
    outcomes.realised_volatility between issued.lower and issued.upper as is_covered
from ledger.volatility as issued
left join features.outcomes as outcomes using (symbol, origin_date, horizon_days)
