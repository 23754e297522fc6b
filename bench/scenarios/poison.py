"""One key in a hundred always fails, against Spring Kafka's retry topics. Only the healthy records count."""

from harness import (
    Metrics,
    Results,
    compute_throughput,
    fill_topic,
    make_unique_name,
    measure_medians,
    run_node,
    scale_size,
    warm_cache,
)
from jvm import consume
from targets import Target

RECORDS, SPRING_RECORDS = scale_size(18_000_000), scale_size(2_400_000)
TARGETS = [Target("per_s", at_least=0.9, against="layby-healthy"), Target("per_s", at_least=2, against="spring")]


def layby(topic: str, filled: Metrics) -> Metrics:
    warm_cache(topic, RECORDS)
    return compute_throughput(run_node(topic, make_unique_name("bench"), filled))


def spring(topic: str, filled: Metrics) -> Metrics:
    """`out_of_order` counts the `failing` records that were retried after a later one of their key had been called."""
    failing = SPRING_RECORDS - int(filled["records"])
    warm_cache(topic, SPRING_RECORDS)
    run = consume("spring", "RetryTopics", topic, filled, failing)
    return {**compute_throughput(run), "failing": failing, "out_of_order": run["out_of_order"]}


def run() -> Results:
    healthy, poisoned, short = make_unique_name("healthy"), make_unique_name("poison"), make_unique_name("poison")
    healthy_filled, poisoned_filled = fill_topic(healthy, RECORDS), fill_topic(poisoned, RECORDS, fail_every=100)
    short_filled = fill_topic(short, SPRING_RECORDS, fail_every=100)
    return measure_medians(
        {
            "layby-healthy": lambda: layby(healthy, healthy_filled),
            "layby": lambda: layby(poisoned, poisoned_filled),
            "spring": lambda: spring(short, short_filled),
        }
    )
