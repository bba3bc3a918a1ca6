"""Who rates, on which scales, and what their dates mean. Settings import this: keep it light."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True)
class Scale:
    """Scores are comparable only within one scale of one provider."""

    name: str
    low: float
    high: float
    higher_is_better: bool = True
    letters: tuple[str, ...] = ()  # worst first, stored as the steps 1..n

    @classmethod
    def lettered(cls, letters: Sequence[str]) -> Self:
        steps = tuple(letter.strip().upper() for letter in letters)
        return cls("letters", 1, len(steps), True, steps)

    def __str__(self) -> str:
        if self.letters:
            return f"{self.name} ({self.letters[0]} to {self.letters[-1]} as 1 to {self.high:g})"
        better = "higher" if self.higher_is_better else "lower"
        return f"{self.name} ({self.low:g} to {self.high:g}, {better} is better)"


@dataclass(frozen=True)
class Provider:
    name: str
    scales: tuple[Scale, ...]
    dated_when_published: bool = False  # a full date beside a score is the day it became known
    repeats_yearly_scores: bool = False  # monthly rows repeat a fiscal year's score
    other_names: tuple[str, ...] = ()
    # (pillar, scale) -> the headers that only this provider uses for it, separated by commas
    fields: Mapping[tuple[str, str], str] = field(default_factory=dict, hash=False)

    def scale(self, name: str) -> Scale:
        return {scale.name: scale for scale in self.scales}[name]


def find_provider(name: str, providers: Mapping[str, Provider]) -> Provider | None:
    """By any of its names, whatever the case and punctuation. Its own name wins."""
    own = {_bare(provider.name): provider for provider in providers.values()}
    other = {_bare(alias): each for each in providers.values() for alias in each.other_names}
    return (other | own).get(_bare(name))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_LSEG = Provider(
    "lseg",
    (
        Scale("score", 0, 100),
        Scale.lettered([letter + sign for letter in "DCBA" for sign in ("-", "", "+")]),
        Scale("fraction", 0, 1),  # as WRDS delivers the score
    ),
    repeats_yearly_scores=True,
    other_names=("refinitiv", "lseg/refinitiv", "thomson reuters", "asset4", "eikon", "datastream"),
    fields={
        ("esg", "score"): "TRESGS, TR.TRESGScore",
        ("e", "score"): "ENSCORE, TR.EnvironmentPillarScore",
        ("s", "score"): "SOSCORE, TR.SocialPillarScore",
        ("g", "score"): "CGSCORE, TR.GovernancePillarScore",
        ("combined", "score"): "TRESGCS, TR.TRESGCScore",
        ("controversies", "score"): "TRESGCCS, TR.TRESGCControversiesScore",
    },
)
_BLOOMBERG = Provider(
    "bloomberg",
    (Scale("score", 0, 10), Scale("disclosure", 0, 100)),
    repeats_yearly_scores=True,
    other_names=("bbg",),
    fields={
        ("disclosure", "disclosure"): "ESG_DISCLOSURE_SCORE",
        ("e_disclosure", "disclosure"): "ENVIRON_DISCLOSURE_SCORE, Environmental Disclosure Score",
        ("s_disclosure", "disclosure"): "SOCIAL_DISCLOSURE_SCORE",
        ("g_disclosure", "disclosure"): "GOVNCE_DISCLOSURE_SCORE, Governance Disclosure Score",
        ("esg", "score"): "BESG ESG Score",
        ("e", "score"): "BESG Environmental Pillar Score",
        ("s", "score"): "BESG Social Pillar Score",
        ("g", "score"): "BESG Governance Pillar Score",
    },
)
_MSCI = Provider(
    "msci",
    (Scale.lettered(["CCC", "B", "BB", "BBB", "A", "AA", "AAA"]), Scale("score", 0, 10)),
    dated_when_published=True,
    fields={
        ("esg", "letters"): "IVA_COMPANY_RATING",
        ("industry_adjusted", "score"): "INDUSTRY_ADJUSTED_SCORE",
        ("weighted_average", "score"): "WEIGHTED_AVERAGE_SCORE",
    },
)
SUSTAINALYTICS = Provider(
    "sustainalytics",
    (Scale("risk", 0, 100, False), Scale("score", 0, 100), Scale("rank", 0, 100)),
    dated_when_published=True,
    other_names=("morningstar", "morningstar sustainalytics"),
    fields={
        ("esg", "risk"): "ESG Risk Score, ESG Risk Rating, Total ESG Risk Score, SA_ESG_RISK_SCR",
        ("e", "risk"): "Environment Risk Score, Environmental Risk Score",
        ("s", "risk"): "Social Risk Score",
        ("g", "risk"): "Governance Risk Score",
        ("esg", "rank"): "SUSTAINALYTICS_RANK",
        ("e", "rank"): "SUSTAINALYTICS_ENVIRONMENT_PCT",
        ("s", "rank"): "SUSTAINALYTICS_SOCIAL_PERCENTILE",
        ("g", "rank"): "SUSTAINALYTICS_GOVERNANCE_PCT",
    },
)
_SP_GLOBAL = Provider(
    "sp_global",
    (Scale("score", 0, 100), Scale("rank", 0, 100)),
    dated_when_published=True,
    other_names=("s&p", "s&p global", "robecosam"),
    fields={
        ("esg", "rank"): "ROBECOSAM_TOTAL_STBLY_RANK",
        ("e", "rank"): "ROBECOSAM_ENV_DIMENSION_RANK",
        ("s", "rank"): "ROBECOSAM_SOCIAL_DIMENSION_RANK",
        # S&P Global calls this dimension "Governance & Economic".
        ("g", "rank"): "ROBECOSAM_ECON_DIMENSION_RANK",
    },
)
_CHINA = Provider(
    "china",
    (
        Scale.lettered([letter * count for letter in "CBA" for count in (1, 2, 3)]),
        Scale("score", 0, 100),
    ),
    other_names=("chinese", "huazheng", "sino-securities", "华证"),
)

BUILT_IN: dict[str, Provider] = {
    provider.name: provider
    for provider in (_LSEG, _BLOOMBERG, _MSCI, SUSTAINALYTICS, _SP_GLOBAL, _CHINA)
}
