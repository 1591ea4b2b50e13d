"""Features from the main table's own columns."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.base import FeatureBlock, RowIndex, SetAside
from featpick.services.columns.columns import Column, Unusable
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import name_order, required_features
from featpick.services.columns.patient_finder import PatientFinder
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import Role, constant, names_sites, role_of, set_aside
from featpick.services.columns.timing import DECLARED_LATE, Timings
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import spec_line
from featpick.services.tables.table import Table

_MOST_REMEMBERED = 20


class ColumnSource(Record):
    """Each usable column of the main table is one feature, and any flags of its words are more."""

    name: Literal["main"] = "main"

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [feature.column for feature in features]

    def tables(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [self.name]

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        return _Gathering(index, spec).block()

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        values = np.empty((len(index), len(features)), order="F")
        for position, _ in enumerate(index.columns.in_blocks(self.main_columns(features))):
            values[:, position] = index.columns.as_defined(features[position])[index.rows]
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
        self._excluded: list[Exclusion] = []
        self._notices: list[Notice] = []
        self._aside: list[SetAside] = []
        self._flags: list[FeatureDefinition] = []
        self._finder = PatientFinder(index.columns.table, index.rows)
        self._required = {name: field for field, name in required_features(spec)}
        self._requested, self._trusted = set(spec.exclude), set(spec.trusted)
        self._keys = spec.key_columns
        self._scores = {score.column for score in spec.existing_scores.values()}
        self._timings = Timings(spec.target)
        self._values = np.empty((len(index), len(self._columns.table.columns)), order="F")

    def block(self) -> FeatureBlock:
        for name in self._columns.in_blocks(sorted(self._columns.table.names, key=name_order)):
            if name == self._spec.follow_up:
                times = self._columns.quantity(name).values[self._rows]
                self._aside.append(SetAside(name, times, False, "late"))
            elif name != self._spec.target:
                self._consider(name)
        repeats = self._finder.found()
        for name, each in repeats.items():
            if each.is_identifier and not self._columns.is_declared(name):
                self._withdraw(name)
        values = self._values[:, : len(self._features)]
        if flags := self._wanted_flags():
            self._features += flags
            values = np.vstack([values.T, *flags.values()]).T
        matrix = _matrix(self._features, values)
        unbuilt = [flag for flag in self._flags if flag not in flags]
        return FeatureBlock(
            matrix, self._features, self._excluded, self._notices, repeats, self._aside, unbuilt
        )

    def _wanted_flags(self) -> dict[FeatureDefinition, Floats]:
        """Those of the columns that stay, if enough of the chosen rows hold the word to name it."""
        gone = {each.feature for each in self._excluded if each.kind != "constant"}
        flags = {}
        for flag in self._flags:
            values = self._columns.as_defined(flag)[self._rows]
            is_fit = flag.column not in gone and SMALLEST_REPORTED_COUNT <= values.sum() < len(
                values
            )
            if flag.name in self._requested:
                self._excluded.append(requested(flag.name))
            if flag.name in self._required or (is_fit and flag.name not in self._requested):
                flags[flag] = values
        return flags

    def _consider(self, name: str) -> None:
        column = self._columns.read(name)
        role = "patient" if name in self._keys else role_of(self._columns, name, column)
        if not self._columns.is_no_identifier(name):
            self._finder.add_column(name, column, role)
        if isinstance(column, Quantity):
            self._flags += [f for f in column.flags if f.name not in self._columns.table.columns]
        exclusion, required = self._unfit(name, role, column), self._required.get(name)
        if required and exclusion and exclusion.kind == "identifier" and role == "site":
            # It may serve the list that names it. Being listed as set aside, it is never ranked.
            if required != "always_include":
                self._excluded.append(requested(name) if name in self._requested else exclusion)
            self._add(name, self._columns.labels(name))
            return
        if required and exclusion:
            raise refusal(required, exclusion)
        if listed := requested(name) if name in self._requested else exclusion:
            self._excluded.append(listed)
        if isinstance(column, Unusable):
            return
        if required or not listed:
            self._add(name, column)
        else:
            self._remember(listed, role, column)

    def _unfit(self, name: str, role: Role | None, column: Column) -> Exclusion | None:
        validation, moment = self._spec.validation, self._spec.predict_at
        if name in (validation.group, validation.time and validation.time.column):
            reason = "It decides which rows are held out."
            return Exclusion(feature=name, kind="validation", reason=reason)
        if name in self._scores:
            reason = "It is an existing score, which is judged as it stands."
            return Exclusion(feature=name, kind="existing_score", reason=reason)
        if name in self._keys:
            reason = f"It joins the {'events' if self._spec.events else 'codes'} on."
            return Exclusion(feature=name, kind="identifier", reason=reason)
        if name in (self._spec.stay_ends, self._spec.outcome_at):
            reason = "It says when the stay ended, or when the outcome came."
            return Exclusion(feature=name, kind="timestamp", reason=reason)
        if moment and name == moment.column and not self._columns.is_declared(name):
            reason, restore = "It sets the moment of prediction.", spec_line("numeric", name)
            return Exclusion(feature=name, kind="timestamp", reason=reason, restore=restore)
        if role and (isinstance(column, Unusable) or not self._columns.is_declared(name)):
            return set_aside(name, role, column)
        entry = self._columns.table.entries.get(name)
        if entry and entry.known == "after" and name not in self._trusted:
            restore = spec_line("trusted", name)
            return Exclusion(feature=name, kind="leak", reason=DECLARED_LATE, restore=restore)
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
            recorded, varies = not math.isnan(column.low), column.low < column.high
            self._notices += column.warnings()
        if not varies and name not in self._required:
            self._excluded.append(constant(name, recorded))
            return
        values = self._values[:, len(self._features)]
        values[:] = column.values
        self._finder.add_feature(name, column, values)
        self._features.append(
            column.definition(name) if isinstance(column, Labels) else column.definition
        )

    def _remember(self, exclusion: Exclusion, role: Role | None, column: Quantity | Labels) -> None:
        """Keep the values of a column whose recodings must not stay behind as features."""
        name = exclusion.feature
        is_end = name in (self._spec.stay_ends, self._spec.outcome_at)
        is_late = (
            is_end
            or exclusion.kind == "leak"
            or (
                exclusion.kind == "requested"
                and self._timings.of(name) in ("stay", "follow_up", "survival")
            )
        )
        is_site = role == "site" or (
            name == self._spec.validation.group
            and names_sites(role, self._columns.labels(name).within(self._rows))
        )
        why: Literal["late", "site", "years", "requested"] = "requested"
        if is_late or is_site or role == "years":
            why = "late" if is_late else "site" if is_site else "years"
        elif exclusion.kind != "requested" or role or len(self._aside) >= _MOST_REMEMBERED:
            return
        is_category = isinstance(column, Labels) or is_site
        self._aside.append(SetAside(name, column.values[self._rows], is_category, why))

    def _withdraw(self, name: str) -> None:
        """Take a feature that has turned out to identify patients back out of the matrix."""
        names = [feature.name for feature in self._features]
        if name not in names:
            return
        exclusion = set_aside(name, "alike", self._columns.read(name))
        if required := self._required.get(name):
            raise refusal(required, exclusion)
        self._excluded.append(exclusion)
        self._notices = [notice for notice in self._notices if notice.feature != name]
        position = names.index(name)
        del self._features[position]
        for later in range(position, len(self._features)):
            self._values[:, later] = self._values[:, later + 1]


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
