"""Draws the figures in build/bench into the file that it is given."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import pyplot  # type: ignore[import-not-found]

from harness import RESULTS, Results

# The page shows through, so each color must stand out from both white and black.
TEXT, LAYBY_COLOR, PEER_COLOR = "#777f88", "#2f81f7", "#8b949e"
LIMITS = {"bare", "ideal"}
NAMES = {
    "layby-healthy": "layby, none failing",
    "layby-blocking": "layby, blocking",
    "bare": "bare librdkafka",
    "spring": "Spring Kafka",
    "parallel-consumer": "Parallel Consumer",
    "axon": "Axon",
    "curator": "Curator",
}


@dataclass
class Panel:
    title: str
    scenario: str
    metric: str
    subjects: tuple[str, ...]


PANELS = [
    Panel(
        "A handler that does nothing: records/s", "healthy", "per_s", ("layby", "bare", "spring", "parallel-consumer")
    ),
    Panel("1% of keys failing: healthy records/s", "poison", "per_s", ("layby", "layby-healthy", "spring")),
    Panel(
        "A handler that waits 0–5 ms: records/s",
        "latency-bound",
        "per_s",
        ("layby", "layby-blocking", "ideal", "parallel-consumer"),
    ),
    Panel("Failover after a crash: ms, less is better", "failover", "crash_ms", ("layby", "etcd", "curator")),
    Panel("Holding records of parked keys: records/s", "ledger", "hold_per_s", ("layby", "axon")),
    Panel("Draining them: records/s", "ledger", "drain_per_s", ("layby", "axon")),
]


def load(scenario: str) -> Results:
    path = RESULTS / f"{scenario}.json"
    if not path.exists():
        sys.exit(f"{path} is missing: run `make bench ONLY={scenario}` first")
    results: Results = json.loads(path.read_text())
    return results


def draw(axes: Any, panel: Panel) -> None:
    results = load(panel.scenario)
    for row, subject in enumerate(panel.subjects):
        value = results[subject][panel.metric] if subject in results else 0
        color = LAYBY_COLOR if subject.startswith("layby") else PEER_COLOR
        bar = axes.barh(row, value, height=0.62, color=color, edgecolor=color, fill=subject not in LIMITS)
        axes.bar_label(bar, [f"{float(f'{value:.3g}'):,.0f}" if subject in results else "missing"], padding=4)
    axes.set_title(panel.title, loc="left", fontweight="bold", fontsize=10)
    axes.set_yticks(range(len(panel.subjects)), [NAMES.get(subject, subject) for subject in panel.subjects])
    axes.set(xticks=[], xmargin=0.28, ylim=(len(panel.subjects) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)


def main(output: Path) -> None:
    # The salt and the missing date make the same figures give the same file.
    pyplot.rcParams.update({"text.color": TEXT, "ytick.color": TEXT, "svg.fonttype": "none", "svg.hashsalt": "layby"})
    figure, grid = pyplot.subplots(3, 2, figsize=(10.5, 4.8), height_ratios=(4, 4, 2), layout="constrained")
    figure.get_layout_engine().set(hspace=0.12)
    for axes, panel in zip(grid.flat, PANELS, strict=True):
        draw(axes, panel)
    figure.savefig(output, transparent=True, metadata={"Date": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
