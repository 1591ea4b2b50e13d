"""Features from the main table's own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.base import FeatureBlock, RowIndex
from featpick.services.columns.columns import Column, Unusable
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import name_order, required_features
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, constant, role_of, set_aside
from featpick.services.columns.sentinels import wild_value_notices
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.records import Record
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table


class ColumnSource(Record):
    """Each usable column of the main table is one feature."""

    name: Literal["main"] = "main"

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [feature.name for feature in features]

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        return _Gathering(index, spec).block()

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        values = np.empty((len(index), len(features)), order="F")
        for position, feature in enumerate(features):
            values[:, position] = index.columns.as_defined(feature)[index.rows]
        return _matrix(features, values)


def _matrix(features: Sequence[FeatureDefinition], values: Floats) -> FeatureMatrix:
    levels = {
        position: tuple(level or "" for level in feature.levels)
        for position, feature in enumerate(features)
        if feature.type == "category"
    }
    return FeatureMatrix.dense(tuple(feature.name for feature in features), values, levels)


class _Gathering:
    """Each column goes straight into the matrix, so that the data is never held a third time."""

    def __init__(self, index: RowIndex, spec: Spec) -> None:
        self._columns, self._rows, self._spec = index.columns, index.rows, spec
        self._features: list[FeatureDefinition] = []
        self._identifiers: dict[str, Floats] = {}
        self._excluded: list[Exclusion] = []
        self._notices: list[Notice] = []
        self._required = {name: field for field, name in required_features(spec)}
        self._requested = set(spec.exclude)
        self._values = np.empty((len(index), len(self._columns.table.columns)), order="F")

    def block(self) -> FeatureBlock:
        for name in sorted(self._columns.table.names, key=name_order):
            if name != self._spec.target:
                self._consider(name)
        matrix = _matrix(self._features, self._values[:, : len(self._features)])
        return FeatureBlock(
            matrix, self._features, self._excluded, self._notices, self._identifiers
        )

    def _consider(self, name: str) -> None:
        column = self._columns.read(name)
        role = self._role(name, column)
        if role in ("patient", "record") and not isinstance(column, Unusable):
            self._identifiers[name] = column.values[self._rows]
        required = self._required.get(name)
        if required and role == "site":
            column, role = self._columns.labels(name), None
        if name in self._requested:
            self._excluded.append(requested(name))
            if not required:
                return
        if exclusion := self._unfit(name, role, column):
            if required:
                raise refusal(required, exclusion)
            self._excluded.append(exclusion)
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
            self._notices += column.notices
        if not varies and name not in self._required:
            self._excluded.append(constant(name, recorded))
            return
        self._values[:, len(self._features)] = column.values
        if isinstance(column, Labels):
            self._features.append(column.definition(name))
        else:
            self._features.append(replace(column.definition, signed=column.low < 0))
            self._notices += wild_value_notices(name, column.values, column.low, column.high)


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
