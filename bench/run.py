"""Runs the named scenarios, or all of them, and writes each one's figures to build/bench/NAME.json.

Each gets a fresh Kafka, unless LAYBY_TEST_KAFKA names one. For a quick trial, SCALE=0.1 shrinks the work to a tenth
and RUNS=1 runs each subject once.
"""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import PROGRAMS, RESULTS, ROOT, SCALE, Results, get_kafka_address, make_unique_name, scale_size
from targets import format_figure


def run_scenario(name: str) -> None:
    scenario = importlib.import_module("scenarios." + name.replace("-", "_"))
    if getattr(scenario, "WARM_KAFKA", True):
        subprocess.run(
            [PROGRAMS / "warm_up", get_kafka_address(), make_unique_name("warm-up"), str(scale_size(30_000))],
            check=True,
        )
    results: Results = scenario.run()
    (RESULTS / f"{name}.json").write_text(json.dumps(results, indent=2) + "\n")
    print(name if SCALE == 1 else f"{name}, at {SCALE:g} of its size")
    width = max(map(len, results), default=0) + 2
    for subject, metrics in results.items():
        print(
            f"  {subject:<{width}}" + "  ".join(f"{metric} {format_figure(value)}" for metric, value in metrics.items())
        )
    for target in getattr(scenario, "TARGETS", ()):
        print("  " + target.verdict(results))
    sys.stdout.flush()


def main(names: list[str]) -> None:
    known = sorted(path.stem.replace("_", "-") for path in (Path(__file__).parent / "scenarios").glob("*.py"))
    if unknown := set(names) - set(known):
        sys.exit(f"no scenario is called {', '.join(unknown)}: choose from {', '.join(known)}")
    failed = []
    for name in names or known:
        if "LAYBY_TEST_KAFKA" in os.environ:
            run_scenario(name)
        elif subprocess.call([ROOT / "scripts" / "kafka", "with", sys.executable, __file__, name]) != 0:
            failed.append(name)
    if failed:
        sys.exit(f"these scenarios did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
