"""Builds small projects and drives them as a user does."""

import contextlib
import datetime as dt
import io
import sys
from dataclasses import dataclass
from unittest import mock

import polars as pl

from esg_platform.cli import main
from esg_platform.models.scores import stack
from esg_platform.project import Project
from esg_platform.sources.simulated.market import simulate_market
from esg_platform.warehouse.reader import published

SETTINGS = "backtest_start = 2020-01-01\nworkers = 1\n"


@dataclass
class Outcome:
    code: int
    text: str


def esg(*arguments):
    """Any exception that would reach the user as a traceback fails the test."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["esg", *map(str, arguments)]),
        contextlib.redirect_stdout(printed),
        # Not a redirect: TensorFlow's log handler closes a stream that is no longer sys.stderr.
        mock.patch.object(sys.stderr, "write", printed.write),
    ):
        try:
            main()
        except SystemExit as ending:
            if isinstance(ending.code, str):
                return Outcome(1, printed.getvalue() + ending.code)
            return Outcome(ending.code or 0, printed.getvalue())
    raise AssertionError("the command did not exit")


class Workspace:
    def __init__(self, folder, settings=SETTINGS):
        folder.mkdir(exist_ok=True)
        self.project = Project(folder)
        self.project.settings_file.write_text(settings)

    def attempt(self, *arguments):
        return esg("-C", self.project.root, *arguments)

    def run(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.code == 0, outcome.text
        return outcome.text

    def file(self, name, content):
        path = self.project.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else content.write_csv())
        return path

    def load(self, kind, content, *options, name="file.csv"):
        return self.run("import", kind, self.file(name, content), *options)

    def sql(self, query):
        with published(self.project) as warehouse:
            return warehouse.sql(query).pl()

    def rows(self, query):
        return self.sql(query).rows()


def small_market(firms=3, start=dt.date(2016, 1, 1), end=dt.date(2021, 6, 30), seed=1):
    """Prices and macro as a user's files would hold them."""
    market = simulate_market(firms, start, end, seed)
    prices = market.prices.drop("true_variance", "frequency")
    return prices.with_columns(pl.col("symbol").str.strip_suffix(".SIM")), market.macro


def small_stack():
    """The paper's stack makes 44 fits of full-sized learners, which tests need not wait for."""
    return mock.patch.dict(stack.LEARNERS, dict.fromkeys(stack.LEARNERS, (30, 3)))
