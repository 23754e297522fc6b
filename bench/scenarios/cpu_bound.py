"""A handler that computes for 5 µs, against the same computation on all cores with no Kafka."""

import os

from harness import (
    PROGRAMS,
    Metrics,
    Results,
    check_order,
    check_totals,
    compute_throughput,
    fill_topic,
    get_kafka_address,
    make_unique_name,
    measure,
    measure_medians,
    scale_size,
    warm_cache,
)
from targets import Target

PROGRAM = PROGRAMS / "cpu_bound"
# At least five seconds of computation on each core.
RECORDS = scale_size(1_000_000 * (os.process_cpu_count() or 1))
KEYS, CALL_NS = 100_000, 5000
TARGETS = [Target("per_s", at_least=0.7, against="ideal")]


def run_layby(topic: str, filled: Metrics, iterations: int) -> Metrics:
    warm_cache(topic, RECORDS)
    run = measure(PROGRAM, "layby", iterations, RECORDS, KEYS, get_kafka_address(), topic, make_unique_name("bench"))
    return compute_throughput(check_order(check_totals(run, filled)))


def run() -> Results:
    topic = make_unique_name("cpu-bound")
    filled = fill_topic(topic, RECORDS, KEYS)
    iterations = int(measure(PROGRAM, "calibrate", CALL_NS)["iterations"])
    return measure_medians(
        {
            "ideal": lambda: compute_throughput(measure(PROGRAM, "ideal", iterations, RECORDS)),
            "layby": lambda: run_layby(topic, filled, iterations),
        }
    )
