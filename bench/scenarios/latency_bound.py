"""A handler that waits for 0 to 5 ms, with 1,000 calls at once."""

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
)
from jvm import consume
from targets import Target

RECORDS, PEER_RECORDS = scale_size(2_000_000), scale_size(750_000)
KEYS, CONCURRENCY, MAX_WAIT_US = 100_000, 1000, 5000
TARGETS = [
    Target("per_s", at_least=0.95, against="ideal"),
    Target("per_s", at_least=2, against="parallel-consumer"),
    Target("per_s", at_least=0.7, against="threads", subject="layby-blocking"),
]


def layby(topic: str, filled: Metrics, mode: str) -> Metrics:
    """`late_us` is how long the machine's timers overshoot a wait, which `ideal` does not allow for."""
    work = [RECORDS, KEYS, CONCURRENCY, MAX_WAIT_US, mode]
    run = check_order(
        check_totals(
            measure(PROGRAMS / "waiting", get_kafka_address(), topic, make_unique_name("bench"), *work), filled
        )
    )
    return {**compute_throughput(run), "late_us": run["late_s"] / RECORDS * 1e6}


def run() -> Results:
    topic, short = make_unique_name("latency"), make_unique_name("latency")
    filled, short_filled = fill_topic(topic, RECORDS, KEYS), fill_topic(short, PEER_RECORDS, KEYS)
    results = measure_medians(
        {
            "layby": lambda: layby(topic, filled, "later"),
            "layby-blocking": lambda: layby(topic, filled, "blocking"),
            "threads": lambda: compute_throughput(measure(PROGRAMS / "sleepers", RECORDS, CONCURRENCY, MAX_WAIT_US)),
            "parallel-consumer": lambda: compute_throughput(
                check_order(consume("parallel-consumer", "KeyOrder", short, short_filled, CONCURRENCY, MAX_WAIT_US))
            ),
        }
    )
    return {"ideal": {"per_s": CONCURRENCY / (MAX_WAIT_US / 2 / 1e6)}, **results}
