"""How often the verdict says `helps` of useless scores, and of scores with a planted effect."""

from collections import Counter

import numpy as np

from benchmarks.planted import planted_verdict
from esg_platform.evaluation.comparison import SIGNIFICANCE
from esg_platform.evaluation.parallel import parallel_map

# Target, firms, the share of the variance between firms that the scores explain, and seeds.
CASES = [
    ("return", 200, 0, 500),
    ("return", 200, 0.006, 200),
    ("volatility", 11, 0, 500),
    ("volatility", 11, 0.15, 100),
    ("volatility", 60, 0, 500),
    ("volatility", 60, 0.05, 100),
]


def main() -> None:
    for target, firms, effect, seeds in CASES:
        tasks = ((seed, effect, firms, target) for seed in range(seeds))
        rows = list(parallel_map(planted_verdict, tasks))
        verdicts = Counter(row["verdict"] for row in rows)
        medians = {
            name: f"{np.median([row[name] for row in rows]):.2%}"
            for name in ("effect", "detectable_effect")
        }
        significant = np.mean([row["p_value"] <= SIGNIFICANCE for row in rows])
        print(
            f"{target}, {firms} firms, planted {effect:.2%}, {seeds} seeds: {dict(verdicts)}, "
            f"p_value alone {significant:.1%}, medians {medians}",
            flush=True,
        )
