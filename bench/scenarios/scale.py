"""A million parked keys holding ten million records, and a tenth of that."""

from collections.abc import Callable

from harness import (
    PROGRAMS,
    Metrics,
    Results,
    check_totals,
    fill_topic,
    get_kafka_address,
    make_unique_name,
    measure,
    measure_medians,
    scale_size,
    warm_cache,
)
from targets import Target

HEALTHY_RECORDS = scale_size(16_000_000)
KEYS = scale_size(1_000_000)
TARGETS = [
    Target("rss_mib", at_most=384),
    *(Target(cost, at_most=12, against="layby-tenth") for cost in ("takeover_ms", "hold_s", "reload_s")),
    Target("per_s", at_least=0.8, against="layby-tenth"),
]


def park_and_take_over(keys: int, failing: str, healthy: str, filled: Metrics) -> Metrics:
    ledger = (get_kafka_address(), make_unique_name("bench"), failing, keys * 10)
    parking = measure(PROGRAMS / "scale", "park", *ledger)
    warm_cache(healthy, HEALTHY_RECORDS)
    takeover = check_totals(measure(PROGRAMS / "scale", "take-over", *ledger, healthy, HEALTHY_RECORDS), filled)
    for item in (parking, takeover):
        if (item["parked"], item["held"]) != (keys, keys * 10):
            raise RuntimeError(f"the ledger has {item['parked']} keys and {item['held']} records")
    return {
        "rss_mib": max(parking["rss_mib"], takeover["rss_mib"]),
        "hold_s": parking["held_s"],
        "takeover_ms": takeover["held_s"] * 1000,
        "reload_s": takeover["wall_s"] - takeover["seconds"],
        "per_s": takeover["records"] / takeover["seconds"],
    }


def run() -> Results:
    healthy = make_unique_name("healthy")
    filled = fill_topic(healthy, HEALTHY_RECORDS)

    def subject(keys: int) -> Callable[[], Metrics]:
        failing = make_unique_name("scale")
        fill_topic(failing, keys * 10, keys, "parked", fail_every=1)
        return lambda: park_and_take_over(keys, failing, healthy, filled)

    return measure_medians({"layby-tenth": subject(KEYS // 10), "layby": subject(KEYS)})
