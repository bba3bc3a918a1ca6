"""The one interface that every model has."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.features.arrays import Array


class FitError(Exception):
    """These rows do not allow a fit. The message says why."""


@dataclass(frozen=True)
class Training:
    """Rows from before a refit date, oldest first. A target not known by then is NaN."""

    inputs: pl.DataFrame
    targets: Array
    dates: NDArray[np.datetime64]


@dataclass(frozen=True)
class Model(ABC):
    """Fields are settings. With `version` they key the cache: raise it when results change."""

    version: ClassVar[int] = 1
    pooled: ClassVar[bool] = False  # one fit for all securities, or one for each
    min_rows: ClassVar[int] = 250
    most_rows: ClassVar[int] = sys.maxsize  # a larger pool is sampled
    in_threads: ClassVar[bool] = False  # it releases the GIL, so its rows need not be copied out
    outputs: ClassVar[int | None] = None  # columns of a prediction, if not one for each target

    def described(self) -> str:
        return f"{self} version {self.version}"

    @staticmethod
    @abstractmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        """What the model reads: one row for each of the panel's, using no later date."""

    @abstractmethod
    def fit(self, training: Training, seed: int) -> Any:
        """Anything that can be pickled."""

    @abstractmethod
    def predict(self, fitted: Any, inputs: pl.DataFrame, first: int) -> Array:
        """For the rows from `first`. Earlier rows are a symbol's history; a pool gets none."""

    def explain(self, fitted: Any, inputs: pl.DataFrame) -> list[pl.DataFrame]:
        """For each target, each input's contribution to these rows' forecasts, if it can tell."""
        return []
