"""Every interface on both brokers, with inputs that nothing was tuned for. Each subject runs once.

INPUTS=one-key,ten-records and BROKERS=kafka in the environment narrow it.
"""

import os
from dataclasses import replace

import parked_inputs
from harness import Results, get_kafka_address, scale_size
from interfaces import Shape, Topic, make_temp_directory

RECORDS = 500_000
SHAPES = {
    "ten-records": Shape(10),
    "usual": Shape(RECORDS),
    "one-key": Shape(RECORDS, keys=1),
    "distinct-keys": Shape(RECORDS, keys=RECORDS),
    "skewed-keys": Shape(RECORDS, spread="skewed"),
    "no-keys": Shape(RECORDS, keys=0),
    "10-byte-values": Shape(2 * RECORDS, value_bytes=10),
    "1-mb-values": Shape(400, value_bytes=999_000),
    "1-partition": Shape(RECORDS, partitions=1),
    "256-partitions": Shape(RECORDS, partitions=256),
    "gzip": Shape(RECORDS, compression="gzip"),
    "zstd": Shape(RECORDS, compression="zstd"),
}
PARKED = {
    "parked-1-mb-values": Shape(200, keys=20, value_bytes=999_000, fail_every=1),
    "parked-one-key": Shape(RECORDS, keys=1, fail_every=1),
    "parked-distinct-causes": Shape(50_000, keys=50_000, fail_every=1),
}
MAX_HTTP_CALLS = 50_000


def get_selected_names(variable: str, known: list[str]) -> list[str]:
    names = os.environ.get(variable, ",".join(known)).split(",")
    if unknown := set(names) - set(known):
        raise ValueError(f"{variable} has {', '.join(unknown)}: choose from {', '.join(known)}")
    return names


def healthy(topic: Topic, on_kafka: bool) -> Results:
    results = {"bare": topic.bare()} if on_kafka else {}
    results |= {"node": topic.node(), "consume": topic.consume(), "produce": topic.produce(topic.broker)}
    if topic.shape.records > MAX_HTTP_CALLS:
        topic = Topic(topic.broker, replace(topic.shape, records=MAX_HTTP_CALLS), topic.output.parent)
    return {**results, "http": topic.http()}


def run() -> Results:
    results: Results = {}
    shapes = SHAPES | PARKED
    for name in get_selected_names("INPUTS", list(shapes)):
        shape = shapes[name]
        shape = replace(shape, records=max(10, scale_size(shape.records)))
        for broker in get_selected_names("BROKERS", ["kafka", "embedded"]):
            if broker == "embedded" and shape.compression != "none":
                continue
            with make_temp_directory() as directory:
                topic = Topic(
                    get_kafka_address() if broker == "kafka" else str(directory / "layby.db"), shape, directory
                )
                shape_results = (
                    parked_inputs.operate(topic, "distinct-causes" if name.endswith("-causes") else "one-cause")
                    if name in PARKED
                    else healthy(topic, broker == "kafka")
                )
            results |= {f"{name}/{broker}/{subject}": metrics for subject, metrics in shape_results.items()}
    return results
