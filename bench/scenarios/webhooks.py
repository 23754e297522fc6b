"""`layby run --http` on 100 keys, of which two are throttled, three unavailable and one hangs, against none failing."""

import json
import subprocess

from harness import (
    LAYBY,
    PROGRAMS,
    Metrics,
    Results,
    check_order,
    get_kafka_address,
    make_unique_name,
    measure_medians,
    scale_size,
)
from targets import Target

# Longer than the default timeout, so that the hanging key parks during the run.
SECONDS = scale_size(40)
HEALTHY_RECORDS = SECONDS * 940
TARGETS = [Target("p99_ms", at_most=2, against="layby-healthy")]


def measure_latency(mode: str) -> Metrics:
    topic = make_unique_name("webhooks")
    receiver_command = [str(PROGRAMS / "webhooks"), get_kafka_address(), topic, str(SECONDS), mode]
    with subprocess.Popen(receiver_command, stdout=subprocess.PIPE, text=True) as receiver:
        assert receiver.stdout is not None
        source = [
            "-b",
            get_kafka_address(),
            "--service",
            make_unique_name("bench"),
            "--topic",
            topic,
            "--start",
            "earliest",
        ]
        handler = ["--http", receiver.stdout.readline().strip()]
        with subprocess.Popen([LAYBY, "run", *source, *handler], stderr=subprocess.DEVNULL) as node:
            try:
                run = check_order(json.loads(receiver.stdout.read()))
            finally:
                node.kill()
    if run["records"] != HEALTHY_RECORDS:
        raise RuntimeError(f"layby delivered {run['records']} healthy records, expected {HEALTHY_RECORDS}")
    return {metric: run[metric] for metric in ("p50_ms", "p99_ms", "max_ms")}


def run() -> Results:
    return measure_medians(
        {"layby-healthy": lambda: measure_latency("healthy"), "layby": lambda: measure_latency("failing")}
    )
