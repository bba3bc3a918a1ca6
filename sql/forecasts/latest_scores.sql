-- The newest ensemble forecast of each firm's next score.
-- key: provider, symbol, pillar
-- view: true
-- target_date: About when the score is due.
-- age_days: Days from the origin to the day of the query.
-- is_stale: Whether a later origin has passed without a current score to forecast from.
select
    provider,
    symbol,
    pillar,
    scale,
    year,
    origin_date,
    (origin_date + to_months(lead_months))::date as target_date,
    model,
    last_score,
    score,
    lower,
    upper,
    downgrade_probability,
    current_date - origin_date as age_days,
    current_date - origin_date > 92 as is_stale
from forecasts.scores
where model = 'ensemble'
qualify origin_date = max(origin_date) over (partition by provider, symbol, pillar)
order by provider, symbol, pillar
