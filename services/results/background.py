"""What the service knows of an experiment beyond its results, for the report to add."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Background:
    labels: dict[str, str] = field(default_factory=dict)  # with units, from the dictionary
    prior_runs: int | None = None  # experiments that finished earlier on the same data
