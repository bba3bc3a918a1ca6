-- Monthly log returns, from a symbol's monthly bars if it has any, else from its daily ones.
-- A month counts once a later bar exists.
-- key: symbol, month
-- month: The month's last day.
-- log_return: Log total return over the month.
with chosen as (
    select * from core.returns
    qualify frequency = max(frequency) over (partition by symbol)
),

months as (
    select symbol, last_day(date) as month, sum(log_return order by date) as log_return,
        count(log_return) = count(*) as is_unbroken
    from chosen
    group by symbol, month
    qualify month < max(month) over (partition by symbol)
)

select symbol, month, log_return, is_simulated
from months
inner join core.securities using (symbol)
where is_unbroken and symbol not like '%=X'
