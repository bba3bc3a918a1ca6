"""The contents of esg.toml."""

import datetime as dt
import tomllib
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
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

Name = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, min_length=1)]
Names = Annotated[tuple[Name, ...], AfterValidator(lambda names: tuple(dict.fromkeys(names)))]
Refit = Literal["yearly", "quarterly", "monthly"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Service(Section):
    start: dt.date = dt.date(2000, 1, 1)
    url: str | None = None
    timeout_seconds: PositiveFloat = 15
    attempts: PositiveInt = 4


class Yahoo(Service):
    symbols: Names = ()


class Fred(Service):
    series: Names = ()


class Lags(Section):
    macro_days: dict[Name, NonNegativeInt] = {}


class Volatility(Section):
    refit: Refit = "yearly"
    extra_models: tuple[str, ...] = ()


class Schedule(Section):
    time: dt.time = dt.time(23, 30)
    timezone: ZoneInfo = ZoneInfo("UTC")


class Settings(Section):
    backtest_start: dt.date = Field(dt.date(2015, 1, 1), ge=dt.date(1900, 1, 1))
    stale_after_days: NonNegativeInt = 5
    workers: PositiveInt | None = None
    yahoo: Yahoo = Yahoo()
    fred: Fred = Fred()
    lags: Lags = Lags()
    volatility: Volatility = Volatility()
    schedule: Schedule = Schedule()


def load_settings(project: Project) -> Settings:
    file = project.settings_file
    try:
        return Settings.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = (
            ".".join(map(str, problem["loc"]))
            + (
                " is not a setting"
                if problem["type"] == "extra_forbidden"
                else f" = {problem['input']!r}: {problem['msg']}"
            )
            for problem in error.errors()
        )
        raise UserError(f"{file}: {'; '.join(problems)}") from None
