"""What every source of features provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.likeness import Repeats
from featpick.services.common.notices import Exclusion, Notice
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table


@dataclass(frozen=True)
class RowIndex:
    """The rows of the main table that features are wanted for."""

    columns: Columns  # the main table, whose columns are named as the sources expect
    rows: Ints | slice

    def __len__(self) -> int:
        return self.columns.table.n_rows if isinstance(self.rows, slice) else len(self.rows)


@dataclass(frozen=True)
class SetAside:
    """A column that is no feature, kept until the screen has looked for its recodings."""

    name: str
    values: Floats
    is_category: bool
    why: Literal["late", "site", "years", "requested"]


@dataclass(frozen=True)
class FeatureBlock:
    """The features that one source found, and its account of what it left out."""

    matrix: FeatureMatrix
    definitions: list[FeatureDefinition]  # in the matrix's order
    excluded: list[Exclusion] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    identifiers: dict[str, Repeats] = field(default_factory=dict)  # who each row is, by column
    set_aside: list[SetAside] = field(default_factory=list)
    unbuilt: list[FeatureDefinition] = field(default_factory=list)  # too rare to be worth holding


class FeatureSource(Protocol):
    """Turns tables into features of the main table's rows.

    A source is a `Record` of settings alone, so that a `FeatureSchema` can store it. A new one
    joins `Source` in schema.py and `sources_of` in building.py.
    """

    @property
    def name(self) -> str:
        """The `source` of its features."""

    def tables(self, features: Sequence[FeatureDefinition]) -> list[str]:
        """The tables that reading these features needs, by their keys in `tables`."""

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        """The columns of the main table that reading these features needs."""

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        """Decide which features there are, and read them."""

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        """Read features that `build` defined, deciding nothing."""
