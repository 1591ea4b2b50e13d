"""What a metric is, and the two that several kinds of outcome share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, Literal


@dataclass(frozen=True)
class Metric:
    """One entry of an outcome's catalogue. Whatever shows, stores or compares it reads this.

    `measure` is given the outcome's `Tested`, and returns (models, weightings) values, or None
    where the rows do not define them. The figure reported is the mean over the folds.
    """

    name: str
    title: str
    meaning: str
    measure: Callable[[Any], Any] = field(compare=False)
    bounds: tuple[float, float] = (0, 1)
    chance: float | None = None  # a model without information scores this; a primary metric has it
    # What a score must give for this to be measured; an existing score may give only an order.
    needs: Literal["order", "risks", "calls", "model"] = "risks"
    by_subgroup: bool = False  # also given for each subgroup and site, and pooled over sites
    counts_rows: bool = False  # withheld where it would give a small count away
    of_training: bool = False  # resampling the test rows says nothing of it
    of_calibration: bool = False  # recalibrating on some rows flatters it on them
    ideal: tuple[float, float] | None = None  # and the distance that makes a model miscalibrated


calibration_slope = partial(
    Metric,
    "calibration_slope",
    "Calibration slope",
    "1 is ideal; below 1, predictions are too extreme",
    bounds=(-inf, inf),
    by_subgroup=True,
    of_calibration=True,
    ideal=(1, 0.15),
)
brier = partial(
    Metric,
    "brier",
    "Brier score",
    "The squared error of the predicted risks; lower is better",
    bounds=(0, 2),
    of_calibration=True,
)
