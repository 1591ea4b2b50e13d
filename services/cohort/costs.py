"""What it takes to collect a set of features: the measurements to order, and their cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec


@dataclass(frozen=True)
class Measurements:
    """Each feature comes from one measurement: its panel, its item, or else its column.

    A measurement costs 1 unless the spec says.
    """

    source: Ints  # (features,), the measurement that yields each
    costs: Floats  # (measurements,)
    priced: bool  # whether the spec has costs, panels or events

    @classmethod
    def of(cls, cohort: Cohort, spec: Spec) -> Self:
        costs = [spec.costs.get(name, 1.0) for name in cohort.names]
        panel_of: dict[str, int] = {}
        for title, panel in spec.panels.items():
            for name in dict.fromkeys(panel.features):
                if name in panel_of or name in spec.costs:
                    raise InputError(
                        f"spec.panels.{title}: {name!r} also has another panel or a cost of its "
                        "own; price it in one place."
                    )
                panel_of[name] = len(costs)
            costs.append(panel.cost)
        for item, names in cohort.measurements.items():
            free = [name for name in names if name not in panel_of and name not in spec.costs]
            panel_of |= dict.fromkeys(free, len(costs))
            costs.append(spec.costs.get(item, 1.0))
        source = [panel_of.get(name, feature) for feature, name in enumerate(cohort.names)]
        for at, flag in enumerate(cohort.schema.features if cohort.schema else ()):
            is_priced = flag.name in panel_of or flag.name in spec.costs
            if flag.word and flag.column in cohort.names and not is_priced:
                source[at] = source[cohort.names.index(flag.column)]
        return cls(
            np.array(source), np.array(costs), bool(spec.costs or spec.panels or spec.events)
        )

    def bill(self, features: Ints) -> tuple[int, float]:
        """The number of measurements that the features need, and their total cost."""
        needed = np.unique(self.source[features])
        return len(needed), float(self.costs[needed].sum())
