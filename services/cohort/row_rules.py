"""Which rows of a table belong to the cohort."""

import numpy as np

from featpick.services.columns import dates
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import key_of
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice, Removal
from featpick.services.common.small_counts import suppressed
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.base import Cell
from featpick.services.spec.sections import RowRule, TimeSplit
from featpick.services.tables.numbers import parse_number


class Eligible:
    """The rows still in the cohort, and how many each rule has removed."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self.kept = np.ones(columns.table.n_rows, bool)
        self.removed: list[Removal] = []
        self.notices: list[Notice] = []

    @property
    def rows(self) -> Ints | slice:
        """A slice where every row is kept, so that taking them copies nothing."""
        return slice(None) if self.kept.all() else np.flatnonzero(self.kept)

    def keep(self, meeting: Bools, reason: str, always_report: bool = False) -> None:
        lost = int(np.count_nonzero(self.kept & ~meeting))
        self.kept &= meeting
        if lost or always_report:
            self.removed.append(Removal(reason=reason, rows=suppressed(lost)))
        if not self.kept.any():
            raise InputError(f"No row is left after removing these: {reason}.")

    def apply(self, rules: list[RowRule]) -> None:
        for number, rule in enumerate(rules):
            where = f"spec.rows.{number}"
            reason = f"{rule.column!r} does not meet rule {number + 1} of `rows`"
            self.keep(self._meeting(rule, where), reason, always_report=True)

    def _meeting(self, rule: RowRule, where: str) -> Bools:
        """A missing value meets `not_in` and no other condition, unless it is listed."""
        meeting = np.ones_like(self.kept)
        if rule.at_least is not None:
            meeting &= _beyond(self._columns, rule.column, rule.at_least, f"{where}.at_least") >= 0
        if rule.at_most is not None:
            beyond = _beyond(self._columns, rule.column, rule.at_most, f"{where}.at_most")
            meeting &= beyond < 1 if _is_whole_day(rule.at_most) else beyond <= 0
        if rule.in_ is not None:
            meeting &= self._among(rule.column, rule.in_, f"{where}.in")
        if rule.not_in is not None:
            meeting &= ~self._among(rule.column, rule.not_in, f"{where}.not_in")
        return meeting

    def _among(self, name: str, cells: list[Cell], where: str) -> Bools:
        labels = self._columns.labels(name)
        among = labels.among(cells)
        if any(key_of(cell) in self._columns.missing for cell in cells):
            among |= labels.rows < 0
        if not among.any():
            message = f"None of the values in {where} occurs in {name!r}."
            self.notices.append(Notice(code="unmatched_value", message=message))
        return among


def times_from_cutoff(columns: Columns, split: TimeSplit) -> Floats:
    return _beyond(columns, split.column, split.cutoff, "spec.validation.time.cutoff")


def _beyond(columns: Columns, name: str, limit: float | str, where: str) -> Floats:
    """How far each row's value is above the limit; in days, if the limit is a date."""
    if isinstance(limit, str):
        if not (number := parse_number(limit, ".")):
            return columns.days(name) - dates.days_of_setting(limit, where)
        limit = number.value
    quantity = None if columns.holds_written_dates(name) else columns.quantity(name)
    if quantity is None or np.isnan(quantity.low):
        raise InputError(
            f"{where}: {name!r} holds no numbers. Compare dates with a date like 2024-01-31, and "
            "list categories under `in`."
        )
    return quantity.values - limit


def _is_whole_day(limit: float | str) -> bool:
    return isinstance(limit, str) and ":" not in limit and not parse_number(limit, ".")
