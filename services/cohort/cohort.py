"""The cohort: the rows and candidate features of one experiment, as arrays."""

from dataclasses import dataclass, field, replace

import numpy as np

from featpick.services.common.notices import Exclusion, Notice, Removal
from featpick.services.numerics.arrays import Floats, Ints, Sparse


@dataclass(frozen=True)
class Grouping:
    """A column that labels rows without being a feature."""

    column: str
    codes: Ints  # (rows,), from 0, numbered in the labels' sorted order
    labels: tuple[str, ...] = ()  # only subgroups keep theirs


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Features are numbered: the table's columns sorted by name, then the codes sorted by name."""

    names: tuple[str, ...]
    values: Floats  # (rows, columns), float64, column-major; finite, or NaN where missing
    levels: dict[int, tuple[str, ...]]  # by categorical feature, sorted; `values` indexes them
    codes: Sparse  # (rows, codes), CSC of float32 ones; no columns when there is no code table
    outcome: Ints  # (rows,), indexes `classes`
    classes: tuple[str, ...]  # of two, the positive one is second
    patients: Grouping | None = None  # rows never split: one patient's stays, or duplicated rows
    groups: Grouping | None = None  # `validation.group`
    times: Floats | None = None  # `validation.time.column`, less the cutoff; dates in days
    subgroups: tuple[Grouping, ...] = ()
    captions: dict[str, str] = field(default_factory=dict)  # the file's variable labels, by column
    excluded: list[Exclusion] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    removed: list[Removal] = field(default_factory=list)
    sha256: str = ""
    external: "Cohort | None" = None  # the same features, levels and classes; a new level is -1

    @property
    def n_rows(self) -> int:
        return len(self.outcome)

    @property
    def kept_together(self) -> Grouping | None:
        """The grouping that splits deal out whole."""
        return self.groups or self.patients

    def features(self, names: list[str]) -> Ints:
        """The numbers of the named features, without repeats, in the order given."""
        number = {name: feature for feature, name in enumerate(self.names)} if names else {}
        return np.array([number[name] for name in dict.fromkeys(names)], dtype=np.intp)

    def restricted(self, features: Ints) -> "Cohort":
        """The same rows with only these features, given in ascending order."""
        n_table = self.values.shape[1]
        columns, codes = features[features < n_table], features[features >= n_table] - n_table
        return replace(
            self,
            names=tuple(self.names[feature] for feature in features),
            values=self.values.T[columns].T,
            levels={j: self.levels[old] for j, old in enumerate(columns) if old in self.levels},
            codes=self.codes[:, codes],
            external=self.external and self.external.restricted(features),
        )

    def column(self, feature: int) -> Floats:
        """One feature's values; a code's are 0 and 1."""
        n_table = self.values.shape[1]
        if feature < n_table:
            return self.values[:, feature]
        return np.asarray(self.codes[:, [feature - n_table]].toarray()[:, 0], np.float64)
