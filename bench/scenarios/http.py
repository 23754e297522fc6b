"""`layby run --http` to a server that answers 204, against a keep-alive client loop."""

import json
import subprocess
from collections.abc import Callable

from harness import (
    PROGRAMS,
    Metrics,
    Results,
    check_totals,
    fill_topic,
    make_unique_name,
    measure_medians,
    run_layby,
    scale_size,
)
from targets import Target

RECORDS = scale_size(1_000_000)
TARGETS = [Target("per_s", at_least=0.6, against="bare")]


def run_with_server(client: Callable[[int], object], expected: Metrics) -> Metrics:
    """Runs a client against a fresh server, which counts and times what arrives."""
    with subprocess.Popen([PROGRAMS / "http_peer", "serve", str(RECORDS)], stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        try:
            client(int(server.stdout.readline()))
        finally:
            server.terminate()
        totals = check_totals(json.loads(server.stdout.read()), expected)
    return {"per_s": RECORDS / totals["seconds"], "seconds": totals["seconds"]}


def run() -> Results:
    topic = make_unique_name("http")
    filled = fill_topic(topic, RECORDS)
    return measure_medians(
        {
            "bare": lambda: run_with_server(
                lambda port: subprocess.run([PROGRAMS / "http_peer", "post", str(port), str(RECORDS)], check=True),
                {"records": RECORDS, "offsets": sum(range(RECORDS))},
            ),
            "layby": lambda: run_with_server(
                lambda port: run_layby(topic, RECORDS, "--http", f"http://127.0.0.1:{port}"), filled
            ),
        }
    )
