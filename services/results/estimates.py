"""A score with its interval, and how it was kept apart from the choice of its list."""

from typing import Literal

from featpick.services.common.records import Record

Basis = Literal["nested", "bias_corrected", "later_rows", "fixed_list", "one_of_many"]
"""How a score was kept apart from the choice of its list.

- nested: each test row was scored by a list and model chosen without it.
- bias_corrected: the same, but the choice read the other test rows' scores, not new inner folds.
- later_rows: chosen before a date, and scored after it.
- fixed_list: nothing was chosen; the list or score was given.
- one_of_many: one point of the curves. Choosing it for its score flatters that score.
"""


class Estimate(Record):
    """A mean with its 95% interval; null where the data do not define it."""

    mean: float | None
    low: float | None = None
    high: float | None = None


Metrics = dict[str, Estimate]
