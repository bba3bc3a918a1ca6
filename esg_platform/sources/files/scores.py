"""Scores: which provider, pillar and scale a header means, and when each score applies."""

import re
from functools import cache
from typing import NamedTuple

import polars as pl

from esg_platform.errors import UserError
from esg_platform.providers import BUILT_IN, Provider, find_provider
from esg_platform.sources.files import panels
from esg_platform.sources.files.dates import YEAR
from esg_platform.sources.files.fiscal_years import collapse_repeats
from esg_platform.sources.files.headers import normal, spellings
from esg_platform.sources.files.scales import put_on_scales
from esg_platform.sources.files.spec import Fields, ReadOptions
from esg_platform.sources.files.table import Table

_PILLARS = {
    "esg": "esg, total, overall, total esg, overall esg, esg total, esg overall, 综合, esg综合",
    "e": "e, env, environ, environment, environmental, umwelt, 环境",
    "s": "s, soc, social, soziales, 社会",
    "g": "g, gov, governance, corporate governance, 治理, 公司治理",
    "disclosure": "disclosure, esg disclosure",
    "combined": "combined, esg combined, esgc",
    "controversies": "controversies, esg controversies",
}
_PILLAR_OF = {each: pillar for pillar, usual in _PILLARS.items() for each in spellings(usual)}
_FILLER = re.compile(r"scores?|pillar|ratings?|grade|letter|评级|得分|评分")
KEY = ("symbol", "provider", "pillar", "date", "release_date")


class Meaning(NamedTuple):
    pillar: str
    provider: str | None = None
    scale: str | None = None


def meaning(header: str, options: ReadOptions) -> Meaning | None:
    """What a header such as ENSCORE, E-Score or MSCI ESG Rating says; None if it is no score."""
    usual = _usual_meaning(header, tuple(options.providers.values()))
    if chosen := options.name_for(header):
        return (usual or Meaning(""))._replace(pillar=_pillar_named(chosen))
    is_replaced = usual and usual.pillar in map(_pillar_named, options.columns)
    return None if is_replaced else usual


@cache
def _usual_meaning(header: str, providers: tuple[Provider, ...]) -> Meaning | None:
    name = normal(header)
    for provider in providers:
        for (pillar, scale), codes in provider.fields.items():
            if name in spellings(codes):
                return Meaning(pillar, provider.name, scale)
    if usual := _PILLAR_OF.get(_FILLER.sub("", name)):
        named = re.search(r"\((.+)\)", header)
        rater = named and find_provider(named[1], {each.name: each for each in providers})
        return Meaning(usual, rater.name if rater else None)
    for provider in providers:
        for rater_name in map(normal, (provider.name, *provider.other_names)):
            rest = name.removeprefix(rater_name).removesuffix(rater_name)
            if rest and rest != name:
                found = _usual_meaning(rest if _FILLER.sub("", rest) else "esg", providers)
                if found:
                    return found._replace(provider=provider.name)
    return None


def _pillar_named(name: str) -> str:
    usual = _usual_meaning(name, tuple(BUILT_IN.values()))
    return usual.pillar if usual else panels.snake_case(name)


def provider_named(name: str, options: ReadOptions) -> Provider:
    if provider := find_provider(name, options.providers):
        return provider
    raise UserError(
        f"the provider {name!r} is unknown; give --provider {' or '.join(options.providers)}, "
        f"or declare it in esg.toml:\n[providers.{panels.snake_case(name)}]\nlow = 0\nhigh = 100\n"
        'higher_is_better = true\n# or, worst first: letters = ["C", "B", "A"]'
    )


def _unnamed_pillar(table: Table, options: ReadOptions) -> str:
    if options.pillar:
        return _pillar_named(options.pillar)
    words = re.split(r"[\W_]+", table.grid.path.stem)
    hints = {word: found.pillar for word in words if (found := meaning(word, options))}
    # A lone letter, as in S_P_500, is too weak to name a pillar, but enough to cast doubt.
    if len(set(hints.values())) == 1 and len(word := max(hints, key=len)) > 1:
        table.notes.append(f"The pillar {hints[word]} is from the file's name; see --pillar.")
        return hints[word]
    raise table.header_refusal("nothing names the pillar; give --pillar esg, e, s or g")


def _explain_fields(table: Table, options: ReadOptions) -> None:
    """Give each record its `pillar`, `provider` and, where its header says so, `scale`."""
    table.ensure(provider=pl.String)
    table.update(pl.col("provider").cast(pl.String).fill_null(""))
    pairs = table.rows.select("field", "provider").unique().sort(pl.all()).rows()
    if options.pillar and all(field for field, _ in pairs):
        table.notes.append("--pillar is not used: the file names its pillars.")
    found = {
        (field, rater): meaning(field, options) or Meaning(_unnamed_pillar(table, options))
        for field, rater in pairs
    }
    raters = {rater or each.provider for (_, rater), each in found.items()}
    explained = []
    for (field, rater), each in found.items():
        own = rater or each.provider
        # Among several raters, the option speaks only for the scores that name none.
        name = (own or options.provider) if len(raters) > 1 else (options.provider or own)
        if not name:
            raise table.header_refusal(
                "nothing says who gave the scores; give --provider "
                f"{' or '.join(options.providers)}, or one declared in esg.toml"
            )
        provider = provider_named(name, options)
        if own and find_provider(own, options.providers) != provider:
            table.notes.append(f"The file names {own}, but --provider says {provider.name}.")
        scale = each.scale if each.scale in [known.name for known in provider.scales] else None
        explained.append((field, rater, provider.name, each.pillar, scale))
    schema = dict.fromkeys(("field", "rater", "provider", "pillar", "scale"), pl.String)
    table.rows = (
        table.rows.drop("pillar")
        .rename({"provider": "rater"})
        .join(
            pl.DataFrame(explained, schema, orient="row"), ["field", "rater"], maintain_order="left"
        )
        .drop("rater")
    )


def _date_published_scores(table: Table, options: ReadOptions) -> None:
    """A year or a fiscal period is never a day of publication, whoever the provider."""
    headers = " ".join(table.shape.headers[at] for at in table.shape.columns("date"))
    if re.search(r"(?i)fiscal|period.?end|year", headers):
        return
    names = [each.name for each in options.providers.values() if each.dated_when_published]
    is_published = pl.col("provider").is_in(names) & ~table.written("date").str.contains(YEAR)
    own_date = pl.when(is_published).then("date")
    table.update(pl.col("release_date").fill_null(own_date))


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    panels.name_firms_and_fields(table, _MEASURES, options)
    _explain_fields(table, options)
    _date_published_scores(table, options)
    providers = [provider_named(name, options) for name in sorted(set(table.rows["provider"]))]
    for provider in providers:
        put_on_scales(table, provider, options.scale)
    table.rows = table.rows.drop("field")
    table.sort_unique(*KEY, advice=", or choose one column with --column esg=HEADER")
    for provider in providers:
        if provider.repeats_yearly_scores:
            collapse_repeats(table, provider)
        rows = table.rows.filter(provider=provider.name)
        scales = "; ".join(str(provider.scale(name)) for name in rows["scale"].unique().sort())
        table.notes.append(f"Provider {provider.name}, scale {scales}.")
        panels.note_dates(table, provider.name, rows)
    return table.rows.sort(KEY).select(
        pl.col("symbol").cast(pl.String),
        "provider",
        "pillar",
        pl.col("date").alias("period_end"),
        "release_date",
        pl.col("value").alias("score"),
        "scale",
    )


def _is_score(header: str, options: ReadOptions) -> bool:
    return meaning(header, options) is not None


_MEASURES = Fields("pillar", _is_score, _is_score, has_letters=True)
SCORES = panels.panel(
    _MEASURES,
    {
        "provider": "provider, rater, vendor, agency, rating agency, data provider",
        "value": "score, value score, value, rating, grade, wert",
    },
    _finish,
)
