"""`layby run --http` on eight shards: how soon it delivers a waiting record, and what it costs with no traffic."""

import http.server
import subprocess
import time

from harness import (
    LAYBY,
    Metrics,
    Results,
    fill_topic,
    get_cpu_seconds,
    get_kafka_address,
    get_peak_rss_mib,
    make_unique_name,
    measure_medians,
    scale_size,
)
from interfaces import check_equal
from targets import Target

SETTLING_S = 3
# The longest of the node's periods, that of its scans.
IDLE_S = scale_size(30)
TARGETS = [Target("rss_mib", at_most=50), Target("cpu_percent", at_most=1), Target("first_delivery_ms", at_most=1000)]


class Handler(http.server.BaseHTTPRequestHandler):
    calls: list[float] = []

    def do_POST(self) -> None:
        self.calls.append(time.monotonic())
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


def start(server: http.server.HTTPServer, name: str, idle_s: float) -> Metrics:
    fill_topic(name, 1)
    command = [str(LAYBY), "run", "-b", get_kafka_address(), "--service", name, "--topic", name, "--start", "earliest"]
    command += ["--http", f"http://127.0.0.1:{server.server_port}", "--log-level", "error"]
    Handler.calls.clear()
    started = time.monotonic()
    with subprocess.Popen(command) as node:
        try:
            # The node also connects just to see whether the handler listens.
            while not Handler.calls and time.monotonic() < started + 30:
                server.handle_request()
            time.sleep(SETTLING_S)
            cpu_before = get_cpu_seconds(node.pid)
            deadline = time.monotonic() + idle_s
            while time.monotonic() < deadline:
                server.handle_request()
            cost = {"cpu_s": get_cpu_seconds(node.pid) - cpu_before, "rss_mib": get_peak_rss_mib(node.pid)}
        finally:
            stopping = time.monotonic()
            node.terminate()
    check_equal("the node's exit status and calls", (node.returncode, len(Handler.calls)), (0, 1))
    return {**cost, "start_ms": (Handler.calls[0] - started) * 1000, "stop_ms": (time.monotonic() - stopping) * 1000}


def run_once() -> Metrics:
    name = make_unique_name("idle")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.timeout = 0.5
        first, restarted = start(server, name, IDLE_S), start(server, name, 0)
    return {
        "rss_mib": first["rss_mib"],
        "cpu_percent": first["cpu_s"] / IDLE_S * 100,
        "first_delivery_ms": first["start_ms"],
        "restart_ms": restarted["start_ms"],
        "stop_ms": first["stop_ms"],
    }


def run() -> Results:
    return measure_medians({"layby": run_once})
