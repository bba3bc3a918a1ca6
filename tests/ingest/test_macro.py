import datetime as dt

import pytest

from esg_platform.warehouse.journal import utc_now

LATEST = "observation_date,UNRATE\n2020-03-01,4.4\n2020-04-01,14.8\n"
RELEASES = "realtime_start,date,value\n2020-05-08,2020-04-01,14.7\n2021-01-08,2020-04-01,14.8\n"
APRIL = "select available_date, value from core.macro where date = '2020-04-01' order by 1"


@pytest.mark.parametrize("files", [(LATEST, RELEASES), (RELEASES, LATEST)])
def test_release_dates_replace_the_lag_in_either_order(workspace, files):
    for text in files:
        workspace.load("macro", text, "--symbol", "UNRATE")
    assert workspace.rows(APRIL) == [(dt.date(2020, 5, 8), 14.7), (dt.date(2021, 1, 8), 14.8)]
    assert workspace.sql("from raw.macro").height == 4


def test_a_restated_value_is_known_from_its_import(workspace):
    workspace.load("macro", LATEST)
    workspace.load("macro", LATEST.replace("14.8", "14.9"), "--known-on", "2022-02-03")
    workspace.load("macro", LATEST.replace("14.8", "15"))
    assert workspace.rows(APRIL) == [
        (dt.date(2020, 5, 11), 14.8),
        (dt.date(2022, 2, 3), 14.9),
        (utc_now().date(), 15),
    ]
    assert workspace.sql("from core.macro where date = '2020-03-01'").height == 1


def test_an_unknown_monthly_series_waits_beyond_its_months_end(workspace):
    workspace.load("macro", LATEST.replace("UNRATE", "OTHER"))
    assert workspace.rows(APRIL) == [(dt.date(2020, 6, 2), 14.8)]


def test_features_hold_what_was_known_and_let_old_values_expire(workspace):
    days = ["2020-05-07", "2020-05-08", "2020-05-11", "2020-06-10", "2020-12-01"]
    workspace.load(
        "prices", "Date,Close\n" + "".join(f"{day},1{i}\n" for i, day in enumerate(days))
    )
    revised_march = "2020-04-03,2020-03-01,4.4\n2020-06-05,2020-03-01,4.5\n"
    workspace.load("macro", RELEASES + revised_march, "--symbol", "UNRATE")
    workspace.load("macro", "DATE,VIXCLS\n2020-05-07,31.44\n2020-05-08,27.98\n")
    workspace.run("refresh", "--only", "data")
    assert workspace.rows("select unemployment, vix from features.daily order by date") == [
        (4.4, None), (14.7, 31.44), (14.7, 27.98), (14.7, None), (None, None),
    ]  # fmt: skip
