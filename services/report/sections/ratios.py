"""The table of each feature's effect, with its interval."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby

from featpick.services.report import cells
from featpick.services.report.blocks import Table
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.results.document import Results
from featpick.services.results.model_tables import Effect

_LARGEST_LOG = 30


def ratio_tables(results: Results, labels: Mapping[str, str]) -> Iterator[Table]:
    effects = results.recommendation.effects if results.recommendation else []
    if not effects:
        return
    scale = words_for(results).effect_scale()
    rows: list[list[Cell | str]] = []
    for feature, own in groupby(effects, lambda effect: effect.feature):
        compared = [[_compared(effect), _size(effect, scale.is_ratio)] for effect in own]
        rows += cells.under(cells.feature(feature, labels), compared)
    against = ""
    if effects[0].outcome:
        against = f" Each class is set against {next(iter(results.dataset.classes))}."
    yield Table(
        "Effects, with 95% intervals",
        ["Feature", "Comparison", scale.label],
        rows,
        "The other features are held the same. A number's 10th and 90th percentiles are set "
        f"against its median.{against} The intervals take the list as given: a feature that was "
        "picked from many looks stronger than it is. These are not causal effects.",
        limit=60,
    )


def _compared(effect: Effect) -> Cell:
    text = f"{effect.label} against {effect.reference}"
    return Cell.of(f"{text}, for {effect.outcome}" if effect.outcome else text)


def _size(effect: Effect, is_ratio: bool) -> Cell:
    ends = effect.mean, effect.low, effect.high
    mean, low, high = (math.exp(min(end, _LARGEST_LOG)) for end in ends) if is_ratio else ends
    return Cell(_digits(mean), mean, "number", f"{_digits(low)} to {_digits(high)}", (low, high))


def _digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
