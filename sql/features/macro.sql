-- The macro values that were known on each date that has a bar.
-- key: date
-- date: A date on which some security has a bar.
-- vix: The VIX, in points.
-- policy_rate: The effective federal funds rate, in percent.
-- unemployment: The US unemployment rate, in percent.
-- sentiment: The University of Michigan's consumer sentiment index.
-- dollar_index: The broad US dollar index.
with dates as (
    select distinct date from core.returns
),

-- A value that has had no successor for longer than this counts as missing.
shelf_life (series, days) as (
    values ('VIXCLS', 10), ('VIX', 10), ('EFFR', 14), ('DFF', 14), ('DTWEXBGS', 21),
        ('UNRATE', 100), ('UMCSENT', 100)
),

-- A revision of an older observation must not displace the newest one.
newest_observation as (
    select series, available_date, value
    from core.macro
    qualify date = max(date) over (partition by series order by available_date)
),

known as (
    select wanted.date, wanted.series, newest_observation.value
    from (select * from dates cross join shelf_life) as wanted
    asof left join newest_observation
        on wanted.series = newest_observation.series
        and wanted.date >= newest_observation.available_date
    where wanted.date - newest_observation.available_date <= wanted.days
)

select
    date,
    coalesce(max(value) filter (series = 'VIXCLS'), max(value) filter (series = 'VIX')) as vix,
    coalesce(max(value) filter (series = 'EFFR'), max(value) filter (series = 'DFF')) as policy_rate,
    max(value) filter (series = 'UNRATE') as unemployment,
    max(value) filter (series = 'UMCSENT') as sentiment,
    max(value) filter (series = 'DTWEXBGS') as dollar_index
from known
group by date
