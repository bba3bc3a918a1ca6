-- Each issued value at risk beside what happened, once its horizon has passed.
-- key: run_id, symbol, origin_date, horizon_days, level, model
-- view: true
-- is_breach: Whether the loss exceeded the value at risk.
with outcomes as (
    select symbol, origin_date, horizon_days, end_date, realised_return from features.outcomes
    union all
    select 'portfolio:' || portfolio, origin_date, horizon_days, end_date, realised_return
    from forecasts.portfolios
)

select
    issued.*,
    outcomes.end_date,
    outcomes.realised_return,
    -outcomes.realised_return > issued.value_at_risk as is_breach
from ledger.risk as issued
left join outcomes using (symbol, origin_date, horizon_days)
