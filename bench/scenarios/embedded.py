"""A handler that does nothing, `layby consume` and `layby produce` on the embedded broker, against plain SQLite."""

from collections.abc import Callable
from pathlib import Path

from harness import PROGRAMS, Metrics, Results, measure, measure_medians, run_to_file, scale_size
from interfaces import Shape, Topic, check_equal, compute_digest, compute_rate, make_temp_directory
from targets import Target

RECORDS = scale_size(4_000_000)
PEER = PROGRAMS / "sqlite_peer"
WARM_KAFKA = False
TARGETS = [
    Target("per_s", at_least=0.5, against="bare"),
    Target("per_s", at_least=0.5, subject="layby-consume", against="bare-consume"),
    Target("per_s", at_least=0.5, subject="layby-produce", against="bare-produce"),
]


def warm_file_cache(file: Path, subject: Callable[[], Metrics]) -> Metrics:
    """The other subjects' files may have pushed this one out of memory."""
    with file.open("rb", buffering=0) as stream:
        while stream.read(1 << 20):
            pass
    return subject()


def produce(topic: Topic) -> Metrics:
    with make_temp_directory() as directory:
        return topic.produce(str(directory / "layby.db"))


def insert(topic: Topic, plain: Path) -> Metrics:
    """`scan` and `print_all` check it."""
    plain.unlink(missing_ok=True)
    return compute_rate(run_to_file(topic.output, PEER, "insert", plain, topic.lines), RECORDS)


def scan(plain: Path) -> Metrics:
    run = measure(PEER, "scan", plain, RECORDS)
    check_equal("what the scan read", (run["records"], run["offsets"]), (RECORDS, sum(range(RECORDS))))
    return compute_rate(run, RECORDS)


def print_all(topic: Topic, plain: Path) -> Metrics:
    run = run_to_file(topic.output, PEER, "print", plain)
    check_equal("what plain SQLite printed", compute_digest(topic.output), compute_digest(topic.lines))
    return compute_rate(run, RECORDS)


def run() -> Results:
    with make_temp_directory() as directory:
        topic, plain = Topic(str(directory / "layby.db"), Shape(RECORDS), directory), directory / "plain.db"
        return measure_medians(
            {
                "layby-consume": lambda: warm_file_cache(Path(topic.broker), topic.consume),
                "layby-produce": lambda: produce(topic),
                "bare-produce": lambda: insert(topic, plain),
                "bare-consume": lambda: warm_file_cache(plain, lambda: print_all(topic, plain)),
                "bare": lambda: warm_file_cache(plain, lambda: scan(plain)),
                "layby": lambda: warm_file_cache(Path(topic.broker), topic.node),
            }
        )
