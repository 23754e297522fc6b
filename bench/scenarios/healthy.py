"""A handler that does nothing, against a bare librdkafka loop, Spring Kafka and Parallel Consumer."""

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
    run_node,
    scale_size,
    warm_cache,
)
from jvm import consume
from targets import Target

RECORDS, SHORT_RECORDS = scale_size(24_000_000), scale_size(1_600_000)
TARGETS = [
    Target("per_s", at_least=0.75, against="bare"),
    Target("per_s", at_least=10, against="parallel-consumer"),
    Target("cpu_us", at_most=0.5, against="spring"),
    Target("rss_mib", at_most=0.25, against="spring"),
]


def bare(topic: str, filled: Metrics) -> Metrics:
    warm_cache(topic, RECORDS)
    return compute_throughput(check_totals(measure(PROGRAMS / "bare", get_kafka_address(), topic, 8, RECORDS), filled))


def run() -> Results:
    topic, short = make_unique_name("healthy"), make_unique_name("healthy")
    filled, short_filled = fill_topic(topic, RECORDS), fill_topic(short, SHORT_RECORDS)
    return measure_medians(
        {
            "bare": lambda: bare(topic, filled),
            "layby": lambda: compute_throughput(run_node(topic, make_unique_name("bench"), filled)),
            "spring": lambda: compute_throughput(check_order(consume("spring", "Plain", topic, filled))),
            "parallel-consumer": lambda: compute_throughput(
                check_order(consume("parallel-consumer", "KeyOrder", short, short_filled, 4, 0))
            ),
        }
    )
