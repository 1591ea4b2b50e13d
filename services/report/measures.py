"""Metrics as the rows and columns of tables, under the catalogue's titles."""

from collections.abc import Iterable

from featpick.services.metrics.catalogue import METRICS
from featpick.services.report import cells, lookups
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import score
from featpick.services.results.document import Results
from featpick.services.results.estimates import Metrics


def titles(names: Iterable[str]) -> list[str]:
    return [METRICS[name].title for name in names]


def row(metrics: Metrics, names: Iterable[str]) -> list[Cell]:
    """The cells that stand under `titles(names)`."""
    return [cells.estimate(lookups.metric(metrics, name)) for name in names]


def heading(results: Results, name: str) -> Cell:
    """A metric's title above its meaning."""
    metric, chance = METRICS[name], words_for(results).chance_level(name)
    meaning = f"{metric.meaning}; chance gives {score(chance)}" if chance else metric.meaning
    return cells.name(metric.title, detail=meaning)
