"""One topic through each of layby's interfaces, on either broker. Each is timed from start to exit, and checked."""

import json
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import (
    LAYBY,
    PROGRAMS,
    RESULTS,
    Metrics,
    check_totals,
    get_broker_flags,
    make_unique_name,
    measure,
    run_to_file,
)


@dataclass(frozen=True)
class Shape:
    """What a topic holds. With 0 keys, its records have none."""

    records: int
    keys: int = 100_000
    value_bytes: int = 256
    partitions: int = 8
    spread: str = "even"
    compression: str = "none"
    fail_every: int = 0


@contextmanager
def make_temp_directory() -> Iterator[Path]:
    """A directory on the build's disk, since /tmp may be in memory."""
    with tempfile.TemporaryDirectory(dir=RESULTS) as directory:
        yield Path(directory)


def check_equal(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise RuntimeError(f"{what}: {actual!r}, not {expected!r}")


def compute_digest(lines: Path) -> tuple[int, int]:
    """The count and a checksum of the lines, in any order."""
    count = checksum = 0
    with lines.open("rb") as file:
        for line in file:
            count += 1
            checksum += zlib.crc32(line)
    return count, checksum


def compute_rate(run: Metrics, records: int) -> Metrics:
    """The rate is from the first record to the last if the run tells that time, and else from start to exit."""
    return {
        "wall_s": run["wall_s"],
        "per_s": records / run.get("seconds", run["wall_s"]),
        "cpu_s": run["cpu_s"],
        "rss_mib": run["rss_mib"],
    }


class Topic:
    def __init__(self, broker: str, shape: Shape, directory: Path) -> None:
        self.broker, self.shape, self.name = broker, shape, make_unique_name("input")
        self.lines, self.output = directory / f"{self.name}.txt", directory / "output"
        self.separator = ["-K", ":"] if shape.keys else []
        keys = (shape.keys, "key", shape.fail_every)
        values = (shape.value_bytes, shape.spread, shape.compression)
        self.filled = measure(PROGRAMS / "fill", broker, self.name, shape.partitions, shape.records, *keys, *values)

    def bare(self) -> Metrics:
        run = measure(PROGRAMS / "bare", self.broker, self.name, self.shape.partitions, self.shape.records)
        return compute_rate(check_totals(run, self.filled), self.shape.records)

    def node(self) -> Metrics:
        run = measure(PROGRAMS / "node", self.broker, self.name, make_unique_name("bench"), self.shape.records, "retry")
        return {**compute_rate(check_totals(run, self.filled), self.shape.records), "first_s": run["first_s"]}

    def consume(self) -> Metrics:
        """Leaves the records in `lines`."""
        run = self.print_to(self.lines, self.broker, self.name)
        framing = self.shape.records * (2 if self.shape.keys else 1)
        check_equal("the bytes that consume printed", self.lines.stat().st_size, self.filled["bytes"] + framing)
        return compute_rate(run, self.shape.records)

    def produce(self, broker: str) -> Metrics:
        """Stores what `consume` left, in a new topic."""
        copy = make_unique_name("copy")
        command = ["produce", *get_broker_flags(broker), "--topic", copy, "--partitions", self.shape.partitions]
        if self.shape.compression != "none":
            command += ["-X", f"compression.type={self.shape.compression}"]
        run = run_to_file(self.output, LAYBY, *command, *self.separator, "--log-level", "error", self.lines)
        self.print_to(self.output, broker, copy)
        check_equal("what produce stored", compute_digest(self.output), compute_digest(self.lines))
        return compute_rate(run, self.shape.records)

    def http(self) -> Metrics:
        serve = [str(PROGRAMS / "http_peer"), "serve", str(self.shape.records)]
        source = [
            *get_broker_flags(self.broker),
            "--service",
            make_unique_name("bench"),
            "--topic",
            self.name,
            "--start",
            "earliest",
        ]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
            assert server.stdout is not None
            try:
                handler = ["--http", f"http://127.0.0.1:{int(server.stdout.readline())}"]
                run = run_to_file(self.output, LAYBY, "run", *source, *handler, "--until-idle", "--log-level", "error")
            finally:
                server.terminate()
            totals = check_totals(json.load(server.stdout), self.filled)
        return compute_rate({**run, "seconds": totals["seconds"]}, self.shape.records)

    def print_to(self, file: Path, broker: str, topic: str) -> Metrics:
        return run_to_file(
            file, LAYBY, "consume", *get_broker_flags(broker), "--topic", topic, *self.separator, "--exit"
        )
