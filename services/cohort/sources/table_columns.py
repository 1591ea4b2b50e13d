"""Gather a table's usable columns into the matrix of features, and account for the others."""

import numpy as np

from featpick.services.cohort.cohort import Grouping
from featpick.services.cohort.patients import by_identifier
from featpick.services.columns.columns import Column, Columns, Unusable
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import name_order, required_features
from featpick.services.columns.quantities import Quantity, Settled
from featpick.services.columns.roles import Role, constant, role_of, set_aside
from featpick.services.columns.sentinels import wild_value_notices
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec


class Features:
    """Each column goes straight into the matrix, so that the data is never held a third time."""

    def __init__(self, columns: Columns, spec: Spec, rows: Ints | slice, n_rows: int) -> None:
        self.names: list[str] = []
        self.levels: dict[int, tuple[str, ...]] = {}
        self.settled: dict[str, Settled] = {}
        self.identifiers: list[str] = []
        self.identified: list[Grouping] = []
        self.excluded: list[Exclusion] = []
        self.notices: list[Notice] = []
        self._columns, self._spec, self._rows = columns, spec, rows
        self._required = {name: field for field, name in required_features(spec)}
        self._requested = set(spec.exclude)
        self._matrix = np.empty((n_rows, len(columns.table.columns)), order="F")
        for name in sorted(columns.table.names, key=name_order):
            if name != spec.target:
                self._consider(name)

    @property
    def values(self) -> Floats:
        return self._matrix[:, : len(self.names)]

    def _consider(self, name: str) -> None:
        column = self._columns.read(name)
        role = self._role(name, column)
        if role in ("patient", "record") and not isinstance(column, Unusable):
            self.identifiers.append(name)
            self.identified += filter(None, [by_identifier(name, column, self._rows)])
        required = self._required.get(name)
        if required and role == "site":
            column, role = self._columns.labels(name), None
        if name in self._requested:
            self.excluded.append(requested(name))
            if not required:
                return
        if exclusion := self._unfit(name, role, column):
            if required:
                raise refusal(required, exclusion)
            self.excluded.append(exclusion)
        elif not isinstance(column, Unusable):
            self._add(name, column)

    def _role(self, name: str, column: Column) -> Role | None:
        is_key = self._spec.codes and name == self._spec.codes.key
        return "patient" if is_key else role_of(name, column)

    def _unfit(self, name: str, role: Role | None, column: Column) -> Exclusion | None:
        validation, codes = self._spec.validation, self._spec.codes
        if name in (validation.group, validation.time and validation.time.column):
            reason = "It decides which rows are held out."
            return Exclusion(feature=name, kind="validation", reason=reason)
        if any(score.column == name for score in self._spec.existing_scores.values()):
            reason = "It is an existing score, which is judged as it stands."
            return Exclusion(feature=name, kind="existing_score", reason=reason)
        if codes and name == codes.key:
            return Exclusion(feature=name, kind="identifier", reason="It joins the codes on.")
        if role and (isinstance(column, Unusable) or not self._columns.is_declared(name)):
            return set_aside(name, role, column)
        return None

    def _add(self, name: str, column: Quantity | Labels) -> None:
        column = column.within(self._rows)
        if isinstance(column, Labels):
            if len(column.levels) > limits.MAX_LEVELS:
                raise LimitError(
                    f"The column {name!r} has more than the limit of {limits.MAX_LEVELS:,} levels. "
                    "Add it to `exclude`."
                )
            recorded, varies = bool(column.levels), len(column.levels) > 1
        else:
            recorded, varies = not np.isnan(column.low), column.low < column.high
            self.notices += column.notices
        if not varies and name not in self._required:
            self.excluded.append(constant(name, recorded))
            return
        feature = len(self.names)
        self._matrix[:, feature] = column.values
        self.names.append(name)
        if isinstance(column, Labels):
            self.levels[feature] = column.levels
        else:
            self.settled[name] = Settled.by(column)
            self.notices += wild_value_notices(name, column.values, column.low, column.high)


def requested(name: str) -> Exclusion:
    return Exclusion(feature=name, kind="requested", reason="The spec excludes it.")


def refusal(field: str, exclusion: Exclusion) -> InputError:
    """The error for a feature that the spec needs but that would be set aside."""
    remedy = (
        f"add `{exclusion.restore}` to use it all the same" if exclusion.restore else "use another"
    )
    return InputError(
        f"spec.{field}: {exclusion.feature!r} cannot be a feature. {exclusion.reason} Remove it "
        f"from the list, or {remedy}."
    )
