"""What an operator does about a topic of which every key is parked, through the ops API and the command line."""

import json
import os
import statistics
import time
from collections.abc import Callable

from harness import LAYBY, Metrics, Results, get_cpu_seconds, get_peak_rss_mib, make_unique_name, run_to_file
from interfaces import Topic, check_equal
from scenarios.ops import TOKEN, Ops, create_failing_topic, run_ops


def measure_milliseconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return (time.monotonic() - started) * 1000


def measure_api(ops: Ops, topic: Topic, keys: int, causes: int) -> Metrics:
    entry = ops.call("entries?limit=1")["entries"][0]
    held = topic.shape.records // keys

    def get(target: str, field: str, length: int) -> float:
        return measure_milliseconds(
            lambda: check_equal(f"the {field} of {target}", len(ops.call(target)[field]), length)
        )

    def measure_median(target: str, field: str, length: int) -> float:
        return statistics.median(get(target, field, length) for _ in range(5))

    def preview() -> None:
        ops.call("jobs", {"job": "preview", "kind": "retry", "filter": f"topic={topic.name}"})
        check_equal("the preview", ops.watch("jobs/preview", lambda job: job["state"] == "ready")["entries"], keys)

    records = f"entries/{entry['id']}/held"
    return {
        "status_ms": measure_median("status", "subscriptions", 1),
        "page_ms": measure_median("entries", "entries", min(keys, 100)),
        "key_ms": measure_median(f"entries?key={entry['key']}", "entries", 1),
        "causes_ms": measure_median("causes", "causes", min(causes, 100)),
        "first_held_ms": get(f"{records}?limit=1", "records", 1),
        "last_held_ms": measure_median(f"{records}?from={held - 1}", "records", 1),
        "preview_ms": measure_milliseconds(preview),
    }


def measure_cli(ops: Ops, topic: Topic, keys: int, repair: Callable[[], None]) -> Metrics:
    def parked(*arguments: str) -> float:
        address = ["--ops", f"http://127.0.0.1:{ops.connection.port}"]
        return run_to_file(topic.output, LAYBY, "parked", *arguments, *address, "--json")["wall_s"] * 1000

    def count_printed_lines() -> int:
        with topic.output.open("rb") as file:
            return sum(1 for _ in file)

    os.environ["LAYBY_TOKEN"] = TOKEN
    times = {"list_ms": parked("list")}
    check_equal("the entries listed", count_printed_lines(), keys)
    with topic.output.open("rb") as file:
        entry = json.loads(file.readline())
    times["show_ms"] = parked("show", entry["id"])
    check_equal("the key shown", json.loads(topic.output.read_bytes())["key"], entry["key"])
    times["export_ms"] = parked("export", entry["id"])
    check_equal("the records exported", count_printed_lines(), topic.shape.records // keys)
    repair()
    times["retry_ms"] = parked("retry", "--topic", topic.name, "--yes")
    return times


def operate(topic: Topic, causes: str) -> Results:
    records, keys = topic.shape.records, min(topic.shape.keys, topic.shape.records)
    context = make_unique_name("bench")
    with run_ops(topic.broker, context) as ops:
        ops.call("status")
        started = time.monotonic()
        with create_failing_topic(topic.broker, context, topic.name, records, causes) as node:
            ops.watch("status", lambda status: sum(item["held"] for item in status["subscriptions"]) == records, 0.05)
            parking_s = time.monotonic() - started
            results = {"api": measure_api(ops, topic, keys, keys if causes == "distinct-causes" else 1)}
            results["parked"] = measure_cli(ops, topic, keys, lambda: node.tell("fix"))
            ops.seconds_to_have(0)
            results["ops"] = {
                "parking_s": parking_s,
                "cpu_s": get_cpu_seconds(ops.pid),
                "rss_mib": get_peak_rss_mib(ops.pid),
            }
            node.called_at()
            check_equal("the records delivered", node.tally()["records"], records)
    return results
