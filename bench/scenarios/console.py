"""From a handler's refusal of a record to the frame in which Chromium shows its key in the console."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, Metrics, Results, measure_medians
from targets import Target

TARGETS = [Target("p95_ms", at_most=250)]


def run_once() -> Metrics:
    with tempfile.TemporaryDirectory() as directory:
        result = Path(directory) / "result.json"
        environment = {**os.environ, "LAYBY_BENCH_RESULT": str(result)}
        subprocess.run(["npm", "run", "--silent", "bench"], cwd=ROOT / "console", env=environment, check=True)
        metrics: Metrics = json.loads(result.read_text())
        return metrics


def run() -> Results:
    return measure_medians({"layby": run_once})
