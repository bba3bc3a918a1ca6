"""Gathers the sections, and writes them as one file that needs no network."""

import datetime as dt
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from filelock import FileLock
from markupsafe import Markup, escape

from esg_platform.project import Project
from esg_platform.reporting.report import formats, overview, studies
from esg_platform.reporting.report.attention import attention
from esg_platform.reporting.report.sections import (
    data,
    esg_value,
    portfolios,
    returns,
    risk,
    scores,
    volatility,
)
from esg_platform.reporting.report.source import Source
from esg_platform.settings import load_settings
from esg_platform.warehouse.journal import utc_now
from esg_platform.warehouse.reader import published
from esg_platform.warehouse.status import read_status

ASSETS = Path(__file__).with_name("assets")
COMMAND = re.compile(r"`(esg [^`]*)`")


def write_report(project: Project) -> Path:
    """Readers see the old report or the new one, never a part of one."""
    page = _render(_contents(project))
    # One name, so that the next report overwrites what a killed one left.
    draft = project.work / "report.draft"
    with FileLock(project.work / "report.lock"):
        draft.write_text(page, encoding="utf-8")
        draft.replace(project.report)
    return project.report


def _contents(project: Project) -> dict[str, Any]:
    settings = load_settings(project)
    with published(project) as warehouse:
        source, status, currency = Source(warehouse), read_status(project), settings.base_currency
        cards = [
            overview.freshness(source, status),
            overview.risk(source, currency),
            overview.changes(source),
            attention(source, status),
        ]
        sections = [
            portfolios.section(source, currency),
            *(topic.section(source) for topic in (volatility, risk, scores, returns, esg_value)),
            *studies.sections(source),
            data.section(source, status),
        ]
        notice = _simulation_notice(source)
    return {
        "name": project.root.name,
        "written": utc_now().replace(microsecond=0),
        "stale_after_days": settings.stale_after_days,
        "notice": notice,
        "cards": cards,
        "sections": sections,
    }


def _simulation_notice(source: Source) -> str:
    simulated, total = len(source.simulated), len(source.securities)
    if not simulated:
        return ""
    if simulated == total:
        return "Simulated data: every firm, price and score in this report is invented."
    return f"Simulated data: {simulated:,} of the {total:,} securities are invented, and marked so."


def _render(contents: dict[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": _as_json}
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "moment": formats.moment,
        "prose": _with_commands,
    }
    code = {
        "style": ASSETS / "report.css",
        "script": ASSETS / "report.js",
        "plotly": files("plotly") / "package_data" / "plotly.min.js",
    }
    inlined = {name: Markup(file.read_text(encoding="utf-8")) for name, file in code.items()}
    return templates.get_template("report.html").render(contents | inlined)


def _as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, dt.date) else vars(value)


def _with_commands(text: str) -> Markup:
    return Markup(COMMAND.sub(r"<code>\1</code>", str(escape(text))))
