-- Each ensemble score forecast beside the score that came, once it has.
-- key: provider, symbol, pillar, year, origin_date
-- view: true
-- is_covered: Whether the outcome fell inside the interval.
select
    provider,
    symbol,
    pillar,
    year,
    origin_date,
    scale,
    forecast.last_score,
    score,
    lower,
    upper,
    downgrade_probability,
    outcome,
    outcome_date,
    -- As in metrics.scores: an interval of letters can end on a whole step, to rounding.
    outcome between lower - 1e-9 and upper + 1e-9 as is_covered
from forecasts.scores as forecast
left join features.firm_years using (provider, symbol, pillar, scale, year, origin_date)
where model = 'ensemble'
order by provider, symbol, pillar, year, origin_date
