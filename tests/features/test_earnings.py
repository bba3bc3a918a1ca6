import numpy as np

from esg_platform.features.earnings import report_outlook

DATES = np.busday_offset("2015-01-01", np.arange(1400))


def outlook(reports, days=1400):
    evidence = np.random.default_rng(0).normal(0, 0.3, 1400)
    evidence[reports] += 2.5
    return report_outlook(DATES[:days], evidence[:days], np.exp(evidence[:days]), (1, 5, 21))


def test_a_regular_report_is_expected_before_it_and_not_after():
    chance = outlook(np.arange(20, 1400, 65))[:, 1]
    assert chance[1317] > 0.6 and max(chance[1300], chance[1321]) < 0.05


def test_an_early_report_cancels_the_expected_one_and_a_late_one_grows_likelier():
    usual = list(range(20, 1300, 65))
    assert outlook([*usual, 1315])[1319, 0] < outlook([*usual, 1320])[1319, 0] / 2
    assert outlook([*usual, 1325])[1324, 0] > 3 * outlook([*usual, 1320])[1324, 0]


def test_later_days_change_nothing():
    reports = np.arange(20, 1400, 65)
    for days in (1, 40, 700, 1318):
        np.testing.assert_allclose(outlook(reports, days), outlook(reports)[:days], rtol=1e-12)
