"""python -m benchmarks [NAME...], where `speed` stands for every benchmark that prints a time."""

import subprocess
import sys
import time

SPEED = [
    "start_up", "features", "garch", "importing", "nights", "report", "exporting", "simulation",
    "scores", "networks", "esg_returns", "ageing",
]  # fmt: skip
NAMES = [*SPEED, "accuracy", "extra_models", "returns", "esg_value", "faults"]


def succeeds(name: str) -> bool:
    """In a process of its own, so that none inherits another's threads, memory or failure."""
    print(f"\n## {name}", flush=True)
    started, code = time.monotonic(), f"from benchmarks.{name} import main; main()"
    ending = subprocess.run([sys.executable, "-u", "-c", code]).returncode
    print(f"({(time.monotonic() - started) / 60:.1f} minutes)", flush=True)
    return ending == 0


if __name__ == "__main__":
    names = [name for word in sys.argv[1:] for name in (SPEED if word == "speed" else [word])]
    if unknown := set(names) - set(NAMES):
        sys.exit(f"{', '.join(unknown)}: choose from speed, {', '.join(NAMES)}")
    if failed := [name for name in names or NAMES if not succeeds(name)]:
        sys.exit(f"Failed: {', '.join(failed)}")
