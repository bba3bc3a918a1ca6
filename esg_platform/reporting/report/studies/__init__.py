"""Each paper's figures, for the studies that have run."""

from esg_platform.reporting.report.blocks import Section, Tabs, Text
from esg_platform.reporting.report.formats import left_out
from esg_platform.reporting.report.source import Source
from esg_platform.reporting.report.studies import (
    esg_returns,
    neural_volatility,
    score_stack,
    svr_garch,
)

MOST_SUBJECTS = 5
STUDIES = {
    "neural-volatility": neural_volatility,
    "svr-garch": svr_garch,
    "score-stack": score_stack,
    "esg-returns": esg_returns,
}
EMPTY = (
    "`esg study NAME` runs a paper’s protocol on your data, and its figures then appear here. "
    f"The names are {', '.join(STUDIES)}."
)


def sections(source: Source) -> list[Section]:
    found = (_section(source, name) for name in STUDIES)
    return [section for section in found if section] or [Section("Studies", [Text(EMPTY, "empty")])]


def _section(source: Source, name: str) -> Section | None:
    """The largest run comes first."""
    study, tables = STUDIES[name], f"studies.{name.replace('-', '_')}_"
    rows = source.rows(f"select subject from {tables}scores group by 1 order by count(*) desc, 1")
    if not rows:
        return None
    variants = {
        source.label(row.subject): study.figures(source, row.subject)
        for row in rows[:MOST_SUBJECTS]
    }
    about = study.ABOUT + left_out(MOST_SUBJECTS, len(rows), f"{tables}*")
    return Section(f"Study: {name}", [Text(about, "note"), Tabs("Run on", variants)])
