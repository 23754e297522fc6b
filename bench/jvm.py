"""Runs the Java peers."""

from harness import Metrics, check_totals, get_kafka_address, measure
from installing import compile_java_peer


def run_java(peer: str, *arguments: object) -> Metrics:
    """Left alone, a JVM would grow its heap to a quarter of the machine's memory. A smaller one slows the peers."""
    options = ["-XX:+UseParallelGC", "-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    return measure(*compile_java_peer(peer), *options, *arguments)


def consume(peer: str, program: str, topic: str, filled: Metrics, *arguments: object) -> Metrics:
    """The first third of the records warm it up."""
    records = int(filled["records"])
    return check_totals(run_java(peer, program, get_kafka_address(), topic, records, records // 3, *arguments), filled)
