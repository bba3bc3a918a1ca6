-- Each issued score forecast beside the score that came, once it has.
-- key: run_id, provider, symbol, pillar, year, origin_date, model
-- view: true
select issued.*, firm_years.outcome, firm_years.outcome_date
from ledger.scores as issued
left join features.firm_years as firm_years using (provider, symbol, pillar, scale, year, origin_date)
