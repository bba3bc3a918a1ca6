-- The firms rated at each provider's newest origin, by their chance of a downgrade.
-- key: provider, pillar, symbol
-- rank: 1 is the likeliest downgrade of its provider and pillar.
-- drivers: What worsens the forecast most, with the effect in points.
-- portfolios: The portfolios whose newest list holds it.
with rated as (
    select * from forecasts.latest_scores
    qualify origin_date = max(origin_date) over (partition by provider, pillar)
),

drivers as (
    select provider, symbol, pillar,
        string_agg(printf('%s %+.2f', driver, effect), ', ' order by rank) as drivers
    from forecasts.score_drivers
    group by all
),

newest_lists as (
    select * from core.holdings
    qualify date is not distinct from max(date) over (partition by portfolio)
),

holders as (
    select symbol, string_agg(portfolio, ', ' order by portfolio) as portfolios
    from newest_lists
    where coalesce(weight, quantity) != 0
    group by symbol
)

select
    provider,
    pillar,
    row_number() over (partition by provider, pillar order by downgrade_probability desc, symbol) as rank,
    symbol,
    name,
    year,
    origin_date,
    last_score,
    score,
    downgrade_probability,
    drivers,
    portfolios
from rated
inner join core.securities using (symbol)
left join drivers using (provider, symbol, pillar)
left join holders using (symbol)
where downgrade_probability is not null
order by provider, pillar, rank
