"""`layby run --exec true`, against xargs running as many shells at once. Both are timed from start to exit."""

import subprocess
import time
from collections.abc import Callable

from harness import Metrics, Results, fill_topic, make_unique_name, measure_medians, run_layby, scale_size
from targets import Target

RECORDS = scale_size(40_000)
TARGETS = [Target("per_s", at_least=0.9, against="xargs")]


def measure_rate(subject: Callable[[], object]) -> Metrics:
    started = time.monotonic()
    subject()
    seconds = time.monotonic() - started
    return {"per_s": RECORDS / seconds, "seconds": seconds}


def run() -> Results:
    topic = make_unique_name("exec")
    fill_topic(topic, RECORDS)
    xargs = ["xargs", "-P", "64", "-n", "1", "/bin/sh", "-c", "true"]
    return measure_medians(
        {
            "xargs": lambda: measure_rate(lambda: subprocess.run(xargs, input=b"record\n" * RECORDS, check=True)),
            "layby": lambda: measure_rate(lambda: run_layby(topic, RECORDS, "--exec", "true")),
        }
    )
