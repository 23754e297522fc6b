"""What the scenarios share: running a program, and taking medians of interleaved runs."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Metrics = dict[str, float]
Results = dict[str, Metrics]

ROOT = Path(__file__).resolve().parent.parent
LAYBY = ROOT / "build" / "bin" / "layby"
RESULTS = ROOT / "build" / "bench"
PROGRAMS = RESULTS / "bin"
SCALE = float(os.environ.get("SCALE", "1"))


class MissingPeerError(Exception):
    """A peer cannot be installed."""


@contextmanager
def skip_if_missing(subject: str) -> Iterator[None]:
    try:
        yield
    except MissingPeerError as reason:
        print(f"{subject} is missing: {reason}", file=sys.stderr)


def scale_size(size: int) -> int:
    return max(1, round(size * SCALE))


def get_kafka_address() -> str:
    return os.environ["LAYBY_TEST_KAFKA"]


def make_unique_name(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:8]}"


def run_to_file(output: Path, *command: object) -> Metrics:
    """Runs a program with its standard output in a file. Returns its wall time, CPU time and peak memory."""
    with output.open("wb") as file:
        started = time.monotonic()
        with subprocess.Popen([str(argument) for argument in command], stdout=file) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} ended with wait status {status}")
    return {
        "wall_s": time.monotonic() - started,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "rss_mib": usage.ru_maxrss / 1024,
    }


def measure(*command: object) -> Metrics:
    """Runs a program that prints one JSON object, and adds what the run cost, unless it says so itself."""
    with tempfile.NamedTemporaryFile() as output:
        cost = run_to_file(Path(output.name), *command)
        return {**cost, **json.load(output)}


def get_cpu_seconds(pid: int) -> float:
    """Of a running process, with the threads that have ended."""
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def get_peak_rss_mib(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def get_broker_flags(broker: str) -> list[str]:
    """A broker is the absolute path of a data file, or else the address of Kafka."""
    return ["--data" if broker.startswith("/") else "-b", broker]


def fill_topic(topic: str, records: int, keys: int = 100_000, prefix: str = "key", fail_every: int = 0) -> Metrics:
    """Appends to a topic of 8 partitions. Returns what a consumer of the healthy ones must count."""
    return measure(PROGRAMS / "fill", get_kafka_address(), topic, 8, records, keys, prefix, fail_every)


def warm_cache(topic: str, records: int) -> None:
    """Reads a topic once, so that the first subject does not have to load it into the page cache."""
    measure(PROGRAMS / "bare", get_kafka_address(), topic, 8, records)


def run_node(topic: str, service: str, filled: Metrics, failure: str = "retry") -> Metrics:
    return check_totals(
        measure(PROGRAMS / "node", get_kafka_address(), topic, service, int(filled["records"]), failure), filled
    )


def run_layby(topic: str, records: int, *handler: str) -> None:
    """Runs `layby run` over the whole topic, as a new service."""
    source = [
        "-b",
        get_kafka_address(),
        "--service",
        make_unique_name("bench"),
        "--topic",
        topic,
        "--start",
        "earliest",
        "--until-idle",
    ]
    result = subprocess.run([LAYBY, "run", *source, *handler], capture_output=True, text=True, check=False)
    if result.stdout != f"handled {records}, parked 0, held 0\n":
        raise RuntimeError(f"layby did not handle every record: {result.stdout}{result.stderr}")


def check_totals(run: Metrics, filled: Metrics) -> Metrics:
    for name in ("records", "offsets"):
        if run[name] != filled[name]:
            raise RuntimeError(f"a subject lost or repeated records: {name} is {run[name]}, not {filled[name]}")
    return run


def check_order(run: Metrics) -> Metrics:
    if run["out_of_order"]:
        raise RuntimeError(f"a subject handled {run['out_of_order']} records after a later one of their key")
    return run


def compute_throughput(run: Metrics) -> Metrics:
    timed = run["records"] - run.get("warm_up", 0)
    return {
        "per_s": timed / run["seconds"],
        "cpu_us": run["cpu_s"] / timed * 1e6,
        "rss_mib": run["rss_mib"],
        "seconds": run["seconds"],
    }


def measure_medians(subjects: Mapping[str, Callable[[], Metrics]], runs: int = 3) -> Results:
    """Runs the subjects in turn, so that a change in the machine's speed hits them all. Leaves out a missing one."""
    samples: dict[str, list[Metrics]] = {}
    for run_index in range(int(os.environ.get("RUNS", runs))):
        for name in samples if run_index else subjects:
            with skip_if_missing(name):
                run = subjects[name]()
                samples.setdefault(name, []).append(run)
    return {
        name: {metric: statistics.median(run[metric] for run in runs_of_subject) for metric in runs_of_subject[0]}
        for name, runs_of_subject in samples.items()
    }
