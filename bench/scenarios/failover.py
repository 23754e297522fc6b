"""How long a role has no leader after a crash and after a resignation, against etcd and Curator.

With SOAK=SECONDS, it instead leaves each leader alone for that long, and counts the failovers that should not happen.
"""

import os
import random
import select
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import LAYBY, PROGRAMS, Metrics, Results, get_kafka_address, make_unique_name, scale_size, skip_if_missing
from installing import compile_java_peer, install_conda_environment
from servers import find_free_port, run_server
from targets import Target

# The peers' servers are cold too.
WARM_KAFKA = False
# etcd and ZooKeeper grant nothing shorter on their default settings.
LAYBY_LEASE_MS, ETCD_LEASE_MS, CURATOR_LEASE_MS = 200, 2000, 4000
WARM_UPS, HANDOVERS, CRASHES = scale_size(10), scale_size(21), scale_size(7)
TARGETS = [
    Target("crash_ms", at_most=1 / 3, against="etcd"),
    Target("crash_past_lease_ms", at_most=100),
    Target("handover_ms", at_most=2, against="curator"),
]
if "SOAK" in os.environ:
    TARGETS = [Target("false_failovers", at_most=0)]

Process = subprocess.Popen[bytes]


@dataclass
class Subject:
    lease_ms: int
    #: Prints a line whenever it wins.
    command: Sequence[object]
    #: Resigns and runs again on lines of input. Otherwise it resigns by leaving on SIGINT.
    long_lived: bool


def start(command: Sequence[object]) -> Process:
    return subprocess.Popen(
        [str(argument) for argument in command],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def end(process: Process) -> None:
    with process:
        process.kill()


def wins(process: Process, within: float) -> bool:
    assert process.stdout is not None
    while select.select([process.stdout], [], [], within)[0]:
        line = process.stdout.readline()
        if not line:
            raise RuntimeError(f"{process.args!r} ended")
        # etcdctl follows its line with an empty one.
        if line.strip():
            return True
    return False


def tell(process: Process) -> None:
    assert process.stdin is not None
    process.stdin.write(b"\n")


class Pair:
    """A leader and its standby."""

    def __init__(self, subject: Subject, stack: ExitStack) -> None:
        self.subject = subject
        self.leader = self.standby = start(subject.command)
        stack.callback(lambda: end(self.leader))
        stack.callback(lambda: end(self.standby))
        self.await_leader(time.monotonic())
        self.standby = start(subject.command)

    def await_leader(self, since: float) -> float:
        if not wins(self.leader, 60):
            raise RuntimeError(f"{self.subject.command[0]} elected nobody")
        return (time.monotonic() - since) * 1000

    def false_failovers(self) -> int:
        """Unrequested leadership changes since the last call."""
        again, false_failover_count = wins(self.leader, 0), wins(self.standby, 0)
        if false_failover_count:
            self.leader, self.standby = self.standby, self.leader
        return again + false_failover_count

    def depose(self, crash: bool) -> float:
        # A random point between two renewals.
        time.sleep(0.2 + random.random() * (self.subject.lease_ms / 3000 if crash else 0.1))
        if self.false_failovers():
            raise RuntimeError(f"{self.subject.command[0]} changed its leader unasked")
        old, self.leader = self.leader, self.standby
        keeps_running = self.subject.long_lived and not crash
        since = time.monotonic()
        if keeps_running:
            tell(old)
        else:
            old.send_signal(signal.SIGKILL if crash else signal.SIGINT)
        elapsed = self.await_leader(since)
        if keeps_running:
            tell(old)
        else:
            old.wait()
            end(old)
        self.standby = old if keeps_running else start(self.subject.command)
        time.sleep(0.1)
        return elapsed


def etcd(stack: ExitStack, data: Path) -> Subject:
    home = install_conda_environment("etcd")
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    urls = [f"--listen-client-urls={url}", f"--advertise-client-urls={url}", "--listen-peer-urls=http://127.0.0.1:0"]
    stack.enter_context(run_server(port, home / "bin" / "etcd", f"--data-dir={data / 'etcd'}", *urls))
    lock = [home / "bin" / "etcdctl", f"--endpoints={url}", "lock", f"--ttl={ETCD_LEASE_MS // 1000}", "role"]
    return Subject(ETCD_LEASE_MS, lock, long_lived=False)


def curator(stack: ExitStack, data: Path) -> Subject:
    port, config = find_free_port(), data / "zoo.cfg"
    config.write_text(
        f"tickTime=2000\ndataDir={data / 'zookeeper'}\nclientPortAddress=127.0.0.1\nclientPort={port}\n"
        "admin.enableServer=false\n"
    )
    stack.enter_context(
        run_server(port, *compile_java_peer("curator"), "org.apache.zookeeper.server.ZooKeeperServerMain", config)
    )
    member = [*compile_java_peer("curator"), "Member", f"127.0.0.1:{port}", "role", CURATOR_LEASE_MS]
    return Subject(CURATOR_LEASE_MS, member, long_lived=True)


def layby() -> Subject:
    return Subject(
        LAYBY_LEASE_MS,
        [PROGRAMS / "member", get_kafka_address(), make_unique_name("role"), LAYBY_LEASE_MS],
        long_lived=True,
    )


def layby_elect() -> Subject:
    elect = [LAYBY, "elect", make_unique_name("role"), "-b", get_kafka_address(), f"--lease={LAYBY_LEASE_MS}ms"]
    return Subject(LAYBY_LEASE_MS, [*elect, "--", "sh", "-c", "echo leading; exec sleep 1d"], long_lived=False)


def soak(pairs: dict[str, Pair], seconds: int) -> Results:
    counts = dict.fromkeys(pairs, 0)
    for _ in range(seconds):
        time.sleep(1)
        for name, pair in pairs.items():
            counts[name] += pair.false_failovers()
    return {name: {"false_failovers": count} for name, count in counts.items()}


def trial(pairs: dict[str, Pair], crash: bool) -> Metrics:
    return {name: pair.depose(crash) for name, pair in pairs.items()}


def run() -> Results:
    with ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subjects = {"layby": layby()}
        for name, peer in ("etcd", etcd), ("curator", curator):
            with skip_if_missing(name):
                subjects[name] = peer(stack, data)
        pairs = {name: Pair(subject, stack) for name, subject in subjects.items()}
        if "SOAK" in os.environ:
            return soak(pairs, int(os.environ["SOAK"]))

        pairs["layby-elect"] = Pair(layby_elect(), stack)
        for _ in range(WARM_UPS):
            trial(pairs, crash=False)
        results: Results = {name: {"lease_ms": pair.subject.lease_ms} for name, pair in pairs.items()}
        for metric, count in ("handover", HANDOVERS), ("crash", CRASHES):
            trials = [trial(pairs, crash=metric == "crash") for _ in range(count)]
            for name in pairs:
                elapsed = [item[name] for item in trials]
                results[name] |= {f"{metric}_ms": statistics.median(elapsed), f"{metric}_max_ms": max(elapsed)}
        for metrics in results.values():
            metrics["crash_past_lease_ms"] = metrics["crash_ms"] - metrics["lease_ms"]
        return results
