"""The contents of esg.toml."""

import datetime as dt
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)

from esg_platform.errors import UserError
from esg_platform.project import Project
from esg_platform.providers import BUILT_IN, Provider, Scale

Name = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, min_length=1)]
Names = Annotated[tuple[Name, ...], AfterValidator(lambda names: tuple(dict.fromkeys(names)))]
Refit = Literal["yearly", "quarterly", "monthly"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Service(Section):
    start: dt.date = dt.date(2000, 1, 1)
    url: str | None = None  # a base that gets every request instead of the provider's hosts
    timeout_seconds: PositiveFloat = 15
    attempts: PositiveInt = 4


class Yahoo(Service):
    symbols: Names = ()
    statements: bool = True


class Fred(Service):
    series: Names = ()


class Lags(Section):
    scores_months: NonNegativeInt = 6
    fundamentals_months: NonNegativeInt = 4
    macro_days: dict[Name, NonNegativeInt] = {}


class DeclaredProvider(Section):
    low: float | None = None
    high: float | None = None
    higher_is_better: bool = True
    letters: tuple[str, ...] = ()
    dated_when_published: bool = False
    repeats_yearly_scores: bool = False

    def named(self, name: str) -> Provider:
        """With a range, letters, or both. Raises ValueError."""
        scales = []
        if self.low is not None or self.high is not None or not self.letters:
            if self.low is None or self.high is None or not self.low < self.high:
                raise ValueError(f"provider {name} needs low below high, or letters")
            scales.append(Scale("score", self.low, self.high, self.higher_is_better))
        if self.letters:
            scales.append(Scale.lettered(self.letters))
            if len(set(scales[-1].letters)) < max(len(self.letters), 2):
                raise ValueError(
                    f"provider {name} needs two or more letters, each once, worst first"
                )
        dating = self.dated_when_published, self.repeats_yearly_scores
        if all(dating):
            raise ValueError(
                f"provider {name} cannot both date scores when published and repeat them"
            )
        return Provider(name.lower(), tuple(scales), *dating)


class FileOptions(Section):
    """The options of `esg import` that say how to read a file."""

    symbol: str | None = None
    currency: str | None = None
    provider: str | None = None
    pillar: str | None = None
    scale: str | None = None
    field: str | None = None
    portfolio: str | None = None
    as_of: Annotated[str | None, BeforeValidator(lambda day: day and str(day))] = None
    weights: str | None = None
    sheet: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    columns: dict[str, str] = {}  # role -> header or number


class InboxRule(FileOptions):
    """Applies to the files whose name matches."""

    pattern: str
    known_on: dt.date | None = None


class Volatility(Section):
    refit: Refit = "yearly"
    extra_models: tuple[str, ...] = ()


class Returns(Section):
    extra_models: tuple[str, ...] = ()


class Scores(Section):
    downgrade_share: float = Field(default=0.05, gt=0, lt=1)
    downgrade_points: dict[Annotated[str, StringConstraints(to_lower=True)], PositiveFloat] = {}


class Export(Section):
    """The arguments of `esg export`, for every refresh."""

    format: Literal["parquet", "csv", "xlsx", "postgres"]
    to: str
    tables: tuple[str, ...] = ()


class Alerts(Section):
    command: str | None = None


class Schedule(Section):
    time: dt.time = dt.time(23, 30)
    timezone: ZoneInfo = ZoneInfo("UTC")


def _as_providers(entries: dict[str, DeclaredProvider]) -> dict[str, Provider]:
    return {name.lower(): entry.named(name) for name, entry in entries.items()}


def _checked(entries: dict[str, DeclaredProvider]) -> dict[str, DeclaredProvider]:
    for name in _as_providers(entries).keys() & BUILT_IN:
        raise ValueError(f"{name} is built in; choose another name")
    return entries


class Settings(Section):
    backtest_start: dt.date = Field(dt.date(2015, 1, 1), ge=dt.date(1900, 1, 1))
    stale_after_days: NonNegativeInt = 5
    base_currency: Annotated[Name, Field(pattern="^[A-Za-z]{3}$")] = "USD"
    portfolio_values: dict[Name, PositiveFloat] = {}
    workers: PositiveInt | Annotated[str, Field(pattern="^(tcp|tls)://")] | None = None
    yahoo: Yahoo = Yahoo()
    fred: Fred = Fred()
    lags: Lags = Lags()
    volatility: Volatility = Volatility()
    returns: Returns = Returns()
    scores: Scores = Scores()
    schedule: Schedule = Schedule()
    providers: Annotated[dict[str, DeclaredProvider], AfterValidator(_checked)] = {}
    inbox: tuple[InboxRule, ...] = ()
    export: tuple[Export, ...] = ()
    alerts: Alerts = Alerts()

    def all_providers(self) -> dict[str, Provider]:
        return BUILT_IN | _as_providers(self.providers)


def load_settings(project: Project) -> Settings:
    file = project.settings_file
    try:
        return Settings.model_validate(_as_written(project))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise UserError(f"{file}: {'; '.join(map(_worded, error.errors()))}") from None


def alert_command(project: Project) -> str | None:
    """Read on its own, so that it can tell of a mistake in another setting."""
    with suppress(ValueError):
        return Alerts.model_validate(_as_written(project).get("alerts", {})).command
    return None


def _as_written(project: Project) -> dict[str, Any]:
    return tomllib.loads(project.settings_file.read_text(encoding="utf-8-sig"))


def _worded(problem: Mapping[str, Any]) -> str:
    setting = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{setting} is not a setting"
    if problem["loc"][0] in ("export", "alerts"):  # these may hold a password
        return f"{setting}: {problem['msg']}"
    return f"{setting} = {problem['input']!r}: {problem['msg']}"
