-- Each portfolio's weighted ESG scores, as known at its newest origin. Only long positions count,
-- and only scores that became known within 550 days of it.
-- key: portfolio, provider, pillar, scale
-- score: The weighted mean score of the rated holdings.
-- percentile: Their weighted mean percentile. Higher is better.
-- covered_share: The rated holdings' share of the long positions, cash aside.
with positions as (
    select
        portfolio,
        symbol,
        origin_date,
        weight / sum(weight) over (partition by portfolio) as share
    from forecasts.contributions
    where horizon_days = 1 and weight > 0 and split_part(symbol, ' ', 1) != 'CASH'
),

newest_scores as (
    select positions.*, provider, pillar, scale, score, percentile
    from positions
    inner join core.scores using (symbol)
    where origin_date - available_date between 0 and 550
    -- After a change of method only the newer scale counts.
    qualify rank() over (
        partition by portfolio, symbol, provider, pillar
        order by period_end desc, available_date desc
    ) = 1
)

select
    portfolio,
    provider,
    pillar,
    scale,
    origin_date,
    weighted_avg(score, share) as score,
    weighted_avg(percentile, share) as percentile,
    sum(share) as covered_share
from newest_scores
group by all
order by all
