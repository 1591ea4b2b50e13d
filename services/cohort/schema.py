"""How to turn any table into a cohort's features, without the cohort."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.base import FeatureSource, RowIndex
from featpick.services.cohort.sources.codes import CodeSource
from featpick.services.cohort.sources.events import EventSource
from featpick.services.cohort.sources.table_columns import ColumnSource
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import EVENTS, MAIN, FeatureDefinition, measurements_of
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import with_columns_named
from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.dictionaries.applying import described, numbers_for_words
from featpick.services.numerics.arrays import Ints
from featpick.services.spec.base import Cell
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table

Source = Annotated[ColumnSource | EventSource | CodeSource, Field(discriminator="name")]


class FeatureSchema(Record):
    """The definition of each feature, in the order of the `FeatureMatrix` that `read` gives.

    Only a category's levels can be a single patient's value; `hiding_levels` removes those.
    """

    features: tuple[FeatureDefinition, ...] = ()
    sources: tuple[Source, ...] = ()  # those that the features come from
    missing_values: tuple[Cell, ...] = ()  # as in the spec
    not_missing: tuple[Cell, ...] = ()
    dictionary: Dictionary = Field({})  # the entries that change how the main table is read

    @classmethod
    def of(
        cls,
        features: Iterable[FeatureDefinition],
        sources: Iterable[Source],
        table: Table,
        spec: Spec,
    ) -> Self:
        """The schema of features that `sources` built from the main `table`, as `spec` asked."""
        features = tuple(features)
        numbers = {feature.name for feature in features if feature.type == "number"}
        return cls(
            features=features,
            sources=tuple(sources),
            missing_values=tuple(spec.missing_values),
            not_missing=tuple(spec.not_missing),
            dictionary={
                name: Entry(
                    levels=numbers_for_words(entry) if name in numbers else entry.levels,
                    missing=entry.missing,
                    identifier=entry.identifier,
                )
                for name, entry in table.entries.items()
                if entry.levels or entry.missing is not None or "@" in name or _joins_rows(entry)
            },
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def columns(self) -> list[str]:
        """The columns that the main table must have."""
        needed = (source.main_columns(features) for source, features in self._by_source())
        return list(dict.fromkeys(name for names in needed for name in names))

    @property
    def tables(self) -> list[str]:
        """The names of the tables that `read` needs, the main one first."""
        needed = (source.tables(features) for source, features in self._by_source())
        return list(dict.fromkeys([MAIN, *(name for names in needed for name in names)]))

    @property
    def events(self) -> EventSource | None:
        return next((each for each in self.sources if isinstance(each, EventSource)), None)

    @property
    def measurements(self) -> dict[str, list[str]]:
        """The summaries of each item of the event tables, by the item's name."""
        return measurements_of(self.features)

    def restricted(self, names: Iterable[str]) -> Self:
        """Only the named features, still in this schema's order, and the sources that they need."""
        wanted = set(names)
        features = tuple(feature for feature in self.features if feature.name in wanted)
        if len(features) < len(wanted):
            raise KeyError(min(wanted - set(self.names)))
        used = {EVENTS, *(feature.source for feature in features)}  # the moment holds without them
        sources = tuple(source for source in self.sources if source.name in used)
        columns = {feature.column for feature in features}
        entries = {
            name: entry
            for name, entry in self.dictionary.items()
            if name in columns or _joins_rows(entry)
        }
        return self.model_copy(
            update={"features": features, "sources": sources, "dictionary": entries}
        )

    def hiding_levels(self, rare: Mapping[str, Collection[int]]) -> Self:
        """The schema without the names of some levels, which are then read as unseen.

        `rare` gives, by feature, the numbers of the levels to hide. The others keep their numbers.
        """
        features = tuple(
            _hiding(feature, set(rare[feature.name])) if feature.name in rare else feature
            for feature in self.features
        )
        return self.model_copy(update={"features": features})

    def adapted_to(self, table: Table) -> Self:
        """The schema with any further codes for "not recorded" that a whole other table uses."""
        columns = self._columns_of(table)
        features = tuple(
            columns.with_new_codes(feature) if feature.source == MAIN else feature
            for feature in self.features
        )
        return self.model_copy(update={"features": features})

    def read(self, tables: Mapping[str, Table], rows: Ints | None = None) -> FeatureMatrix:
        """The features of each row of `tables["main"]`, or of these `rows` of it.

        `tables` holds each of `self.tables`, or its parts, as `cdm.measurement` is of `cdm`.
        Further columns are ignored, and a column's name may differ in letter case and spacing. A
        gap is NaN, and a level that the schema does not name is -1. No row's features depend on
        another row, except that each file settles its own decimal mark.
        """
        given = {name.partition(".")[0] for name in tables}
        if lacking := [name for name in self.tables if name not in given]:
            what = "of codes" if lacking[0] == "codes" else f"of events named {lacking[0]!r}"
            raise InputError(f"These features also need the table {what}.")
        index = RowIndex(self._columns_of(tables[MAIN]), slice(None) if rows is None else rows)
        blocks = [source.read(features, tables, index) for source, features in self._by_source()]
        return FeatureMatrix.joined(blocks, len(index))

    def unreadable(self, table: Table) -> dict[str, Ints]:
        """By column of the main table, any rows whose text `read` could only take for a gap."""
        columns = self._columns_of(table)
        found = {
            each.name: columns.unreadable(each) for each in self.features if each.source == MAIN
        }
        return {name: rows for name, rows in found.items() if len(rows)}

    def _columns_of(self, table: Table) -> Columns:
        if not table.entries:  # or else a dictionary has been applied to it already
            declared = Spec(
                target="", dictionary=self.dictionary, missing_values=[*self.missing_values]
            )
            table = described(table, declared)[0]
        table = with_columns_named(table, self.columns)
        return Columns(table, missing_values=self.missing_values, not_missing=self.not_missing)

    def _by_source(self) -> list[tuple[FeatureSource, list[FeatureDefinition]]]:
        return [
            (source, own)
            for source in self.sources
            if (own := [feature for feature in self.features if feature.source == source.name])
        ]


def _joins_rows(entry: Entry) -> bool:
    return entry.identifier in ("patient", "record")


def _hiding(feature: FeatureDefinition, hidden: set[int]) -> FeatureDefinition:
    """A hidden level must not pass for another spelling of one that stays."""
    levels = tuple(None if n in hidden else level for n, level in enumerate(feature.levels))
    staying = Labels.named(levels)
    confusable = any(staying.find(level) for n in hidden if (level := feature.levels[n]))
    return replace(feature, levels=levels, exact=feature.exact or confusable)
