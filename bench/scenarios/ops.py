"""Ops with a million open entries: queries, how soon a parking shows and a retry is delivered, and a bulk retry.

A real node has BULK of the ENTRIES parked, and the rest are published as four more services would. Both numbers can be
set in the environment.
"""

import http.client
import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from harness import (
    LAYBY,
    PROGRAMS,
    Metrics,
    Results,
    fill_topic,
    get_broker_flags,
    get_cpu_seconds,
    get_kafka_address,
    get_peak_rss_mib,
    make_unique_name,
    measure,
    measure_medians,
    scale_size,
)
from targets import Target

ENTRIES = int(os.environ.get("ENTRIES", max(scale_size(1_000_000), 50_000)))
BULK = int(os.environ.get("BULK", ENTRIES // 10))
PUBLISHED = ENTRIES - BULK
PROBES = 200
TOKEN = make_unique_name("token")
TARGETS = [Target("p99_ms", at_most=250), Target("query_p95_ms", at_most=50), Target("bulk_per_s", at_least=10_000)]


class Ops:
    def __init__(self, port: int, pid: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.pid = pid

    def call(self, target: str, body: object = None) -> Any:
        """Posts if there is a body. Waits while ops is loading."""
        headers = {"Authorization": "Bearer " + TOKEN, "Content-Type": "application/json"}
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        while True:
            self.connection.request(method, "/v1/" + target, text, headers)
            response = self.connection.getresponse()
            response_body = json.load(response)
            if response.status == 200:
                return response_body
            if response.status != 503:
                raise RuntimeError(f"{target}: {response_body}")

    def watch(self, target: str, ready: Callable[[Any], object], pause: float = 0) -> Any:
        """Reads again at each change, as the console does, until the answer is ready."""
        deadline = time.monotonic() + 900
        cursor = self.call("changes")["cursor"]
        while not ready(response_body := self.call(target)):
            if time.monotonic() > deadline:
                raise RuntimeError(f"{target} stays at {response_body}")
            time.sleep(pause)
            cursor = self.call(f"changes?after={cursor}&wait=25s")["cursor"]
        return response_body

    def seconds_to_have(self, entries: int) -> float:
        started = time.monotonic()
        self.watch("entries?limit=1", lambda page: page["total"] == entries, 0.1)
        return time.monotonic() - started

    def p95_ms(self, target: Callable[[], str], field: str, length: int) -> float:
        times = []
        for _ in range(100):
            started = time.monotonic()
            response_body = self.call(target())
            times.append((time.monotonic() - started) * 1000)
            if len(response_body[field]) != length:
                raise RuntimeError(f"an answer has {len(response_body[field])} {field}, not {length}")
        return statistics.quantiles(times, n=20)[-1]


class Node:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self.input, self.output = process.stdin, process.stdout

    def tell(self, line: str) -> None:
        print(line, file=self.input, flush=True)

    def called_at(self) -> float:
        return float(self.output.readline())

    def tally(self) -> Any:
        self.input.close()
        return json.load(self.output)


@contextmanager
def create_failing_topic(
    broker: str, context: str, topic: str, records: int, causes: str = "one-cause"
) -> Iterator[Node]:
    """The service has the name of its topic."""
    command = [str(argument) for argument in (PROGRAMS / "repaired", broker, context, topic, topic, records, causes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Node(process)
        finally:
            process.terminate()


@contextmanager
def run_ops(broker: str, context: str) -> Iterator[Ops]:
    command = [str(LAYBY), "ops", *get_broker_flags(broker), "--context", context, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env={**os.environ, "LAYBY_TOKEN": TOKEN}, stderr=subprocess.PIPE, text=True) as ops:
        try:
            assert ops.stderr is not None
            announcement = next(line for line in ops.stderr if "is serving" in line)
            yield Ops(int(announcement.rsplit(":", 1)[1]), ops.pid)
        finally:
            ops.terminate()


def measure_queries(ops: Ops) -> Metrics:
    oldest = ops.call("entries?limit=1")
    start = int(oldest["next"].split("_")[0])

    def number() -> int:
        """That of one published key, and of no other."""
        return random.randrange(BULK, PUBLISHED)

    def since() -> str:
        moment = datetime.fromtimestamp((start + random.randrange(PUBLISHED - 5000)) / 1000, UTC)
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ")

    times = {
        "page": ops.p95_ms(lambda: "entries", "entries", 100),
        "deep_page": ops.p95_ms(lambda: f"entries?after={start + number()}_0", "entries", 100),
        "filter": ops.p95_ms(lambda: "entries?service=service-1&status=exhausted&cause=rule+k", "entries", 100),
        "since": ops.p95_ms(lambda: f"entries?since={since()}", "entries", 100),
        "key": ops.p95_ms(lambda: f"entries?key=key-{number()}", "entries", 1),
        "number": ops.p95_ms(lambda: f"entries?search={number()}", "entries", 1),
        "prefix": ops.p95_ms(lambda: f"entries?search=key-{str(number())[:-2]}&limit=50", "entries", 50),
        "causes": ops.p95_ms(lambda: "causes", "causes", 100),
        "causes_since": ops.p95_ms(lambda: f"causes?since={since()}", "causes", 100),
        "status": ops.p95_ms(lambda: "status", "subscriptions", 5),
        "series": ops.p95_ms(lambda: "series", "points", 361),
    }
    return {"query_p95_ms": max(times.values()), **{f"{name}_p95_ms": value for name, value in times.items()}}


def measure_latencies(ops: Ops, node: Node) -> Metrics:
    """From the handler's verdict until the API lists the key, and from the request to retry until the next call."""
    parks, retries = [], []
    for probe in range(PROBES):
        # Not a multiple of any timer's period.
        time.sleep(random.uniform(0, 0.05))
        node.tell(f"probe-{probe}")
        page = ops.watch(f"entries?key=probe-{probe}", lambda page: page["entries"])
        parks.append(time.monotonic() - node.called_at())
        requested_at = time.monotonic()
        ops.call("actions", {"actions": [{"action": f"a-{probe}", "kind": "retry", "id": page["entries"][0]["id"]}]})
        retries.append(node.called_at() - requested_at)
    ops.seconds_to_have(ENTRIES)
    park, retry = (statistics.quantiles(times, n=100, method="inclusive")[-1] * 1000 for times in (parks, retries))
    return {"p99_ms": max(park, retry), "park_p99_ms": park, "retry_p99_ms": retry}


def bulk_retry(ops: Ops, node: Node, service: str) -> Metrics:
    """From the start of the job until ops has every answer and shows every entry as resolved."""
    node.tell("fix")
    requested_at = time.monotonic()
    ops.call("jobs", {"job": "bulk", "kind": "retry", "filter": f"service={service}"})
    ops.watch("jobs/bulk", lambda job: job["state"] == "ready")
    started, cpu_before = time.monotonic(), get_cpu_seconds(ops.pid)
    ops.call("jobs/bulk/start", {})
    job = ops.watch("jobs/bulk", lambda job: job["state"] == "finished", 0.1)
    ops.seconds_to_have(PUBLISHED)
    seconds, cpu = time.monotonic() - started, get_cpu_seconds(ops.pid) - cpu_before
    if job["done"] != BULK:
        raise RuntimeError(f"the job ended as {job}")
    node.called_at()
    if (delivered := node.tally()["records"]) != BULK:
        raise RuntimeError(f"{delivered} records were delivered, not {BULK}")
    return {"bulk_per_s": BULK / seconds, "bulk_ops_cpu_us": cpu / BULK * 1e6, "bulk_count_s": started - requested_at}


def run_once() -> Metrics:
    context, service = make_unique_name("bench"), make_unique_name("bench")
    measure(PROGRAMS / "publish", get_kafka_address(), context, PUBLISHED)
    with run_ops(get_kafka_address(), context) as ops:
        intake_s = ops.seconds_to_have(PUBLISHED)
    with run_ops(get_kafka_address(), context) as ops:
        load_s = ops.seconds_to_have(PUBLISHED)
        fill_topic(service, BULK, BULK, "stuck", fail_every=1)
        with create_failing_topic(get_kafka_address(), context, service, BULK) as node:
            ops.seconds_to_have(ENTRIES)
            return {
                **measure_latencies(ops, node),
                **measure_queries(ops),
                **bulk_retry(ops, node, service),
                "intake_per_s": PUBLISHED / intake_s,
                "load_s": load_s,
                "rss_mib": get_peak_rss_mib(ops.pid),
            }


def run() -> Results:
    if max(2 * BULK, 40_000) > PUBLISHED:
        raise ValueError("ENTRIES must be at least three times BULK, and 40,000 more than it")
    return measure_medians({"layby": run_once})
