"""The cohort: the rows and candidate features of one experiment, as arrays."""

from dataclasses import dataclass, field, replace
from typing import Self

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.population import Population
from featpick.services.cohort.schema import FeatureSchema
from featpick.services.common.notices import Exclusion, Notice, Removal
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes


@dataclass(frozen=True)
class Grouping:
    """A column that labels rows without being a feature."""

    column: str
    codes: Ints  # (rows,), from 0, numbered in the labels' sorted order
    labels: tuple[str, ...] = ()  # of subgroups and sites; none where they may be patients
    cuts: tuple[float, ...] = ()  # the upper ends of a number's bands, but for the last


@dataclass(frozen=True, kw_only=True)
class Cohort(FeatureMatrix):
    """The features, the outcome and the groupings of the same rows."""

    outcome: Outcome
    schema: FeatureSchema | None = None  # reads other tables alike; None if made from arrays
    population: Population | None = None  # and reads their rows and outcome alike
    patients: Grouping | None = None  # rows never split: one patient's stays, or duplicated rows
    groups: Grouping | None = None  # `validation.group`
    times: Floats | None = None  # `validation.time.column`, less the cutoff; dates in days
    subgroups: tuple[Grouping, ...] = ()
    scores: dict[str, Floats] = field(default_factory=dict)  # `existing_scores`; NaN where blank
    known_before: frozenset[str] = frozenset()  # features declared to precede the outcome
    captions: dict[str, str] = field(default_factory=dict)  # the file's variable labels, by column
    excluded: list[Exclusion] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    removed: list[Removal] = field(default_factory=list)
    sha256: str = ""
    external: "Cohort | None" = None  # the same features, levels and classes; a new level is -1

    @property
    def classes(self) -> Classes:
        return Classes.of(self.outcome)

    @property
    def measurements(self) -> dict[str, list[str]]:
        """The summaries of each item of the event tables, by the item's name."""
        return self.schema.measurements if self.schema else {}

    @property
    def kept_together(self) -> Grouping | None:
        """The grouping that splits deal out whole."""
        return self.groups or self.patients

    def restricted(self, features: Ints) -> Self:
        external = self.external and self.external.restricted(features)
        kept = super().restricted(features)
        schema = self.schema and self.schema.restricted(kept.names)
        return replace(kept, schema=schema, external=external)
