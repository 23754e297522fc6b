"""Parks keys with ten records each and then drains them, against Axon's sequenced dead-letter queue on PostgreSQL."""

import subprocess
from collections.abc import Callable

from harness import (
    PROGRAMS,
    Metrics,
    Results,
    check_order,
    check_totals,
    fill_topic,
    get_kafka_address,
    make_unique_name,
    measure_medians,
    scale_size,
)
from jvm import run_java
from postgresql import postgresql
from scenarios.ops import Node, run_ops
from targets import Target

KEYS = scale_size(10_000)
RECORDS_PER_KEY = 10
TARGETS = [Target(metric, at_least=20, against="axon") for metric in ("hold_per_s", "drain_per_s")]


def compute_rates(run: Metrics, keys: int, filled: Metrics) -> Metrics:
    records = check_order(check_totals(run, filled))["records"]
    if (run["parked"], run["held"], run["left"]) != (keys, records, 0):
        raise RuntimeError(f"a subject did not park all {keys} keys, or did not drain them: {run}")
    return {
        "hold_per_s": records / run["hold_s"],
        "drain_per_s": records / run["drain_s"],
        "hold_s": run["hold_s"],
        "drain_s": run["drain_s"],
    }


def drain_by_bulk_job(node: Node, service: str, keys: int) -> None:
    with run_ops(get_kafka_address(), service) as ops:
        ops.seconds_to_have(keys)
        node.tell("fix")
        ops.call("jobs", {"job": "bulk", "kind": "retry", "filter": f"service={service}"})
        ops.watch("jobs/bulk", lambda job: job["state"] == "ready")
        ops.call("jobs/bulk/start", {})
        ops.watch("jobs/bulk", lambda job: job["state"] == "finished", 0.1)


def drain_by_action(node: Node, _service: str, _keys: int) -> None:
    node.tell("act")


def layby(keys: int, retry: Callable[[Node, str, int], None]) -> Metrics:
    service = make_unique_name("ledger")
    filled = fill_topic(service, keys * RECORDS_PER_KEY, keys)
    command = [
        str(argument)
        for argument in (PROGRAMS / "draining", get_kafka_address(), service, service, filled["records"], keys)
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            node = Node(process)
            if node.output.readline() != "held\n":
                raise RuntimeError("layby did not hold every record")
            retry(node, service, keys)
            return compute_rates(node.tally(), keys, filled)
        finally:
            process.terminate()


def axon() -> Metrics:
    records = KEYS * RECORDS_PER_KEY
    with postgresql() as url:
        run = run_java("axon", "DeadLetters", url, KEYS, RECORDS_PER_KEY)
    return compute_rates(run, KEYS, {"records": records, "offsets": sum(range(records))})


def run() -> Results:
    return measure_medians(
        {
            "axon": axon,
            "layby": lambda: layby(KEYS, drain_by_bulk_job),
            "layby-act": lambda: layby(KEYS, drain_by_action),
        }
    )
