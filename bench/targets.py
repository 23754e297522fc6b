"""What a scenario must show. Each lists its own as TARGETS."""

from dataclasses import dataclass

from harness import Results


def format_figure(value: float) -> str:
    return f"{value:,.{2 if value < 100 else 0}f}"


@dataclass(frozen=True)
class Target:
    """A bound on a subject's metric or, with `against`, on its ratio to the same metric of another subject."""

    metric: str
    at_least: float | None = None
    at_most: float | None = None
    against: str | None = None
    subject: str = "layby"

    def verdict(self, results: Results) -> str:
        title = f"{self.subject} {self.metric}"
        for name in filter(None, (self.subject, self.against)):
            if name not in results:
                return f"unknown  {title}: {name} is missing"
        value, unit = results[self.subject][self.metric], ""
        if self.against:
            value, unit = value / results[self.against][self.metric], f" times {self.against}'s"
        if self.at_least is not None:
            met, bound = value >= self.at_least, f"at least {round(self.at_least, 2):,g}"
        else:
            assert self.at_most is not None
            met, bound = value <= self.at_most, f"at most {round(self.at_most, 2):,g}"
        return f"{'met' if met else 'missed':<9}{title} is {format_figure(value)}{unit}; the target is {bound}"
