"""Score a table with a saved model. The command line, Python and HTTP all come through here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.events import blank_of
from featpick.services.columns.definitions import MAIN
from featpick.services.common.errors import InputError
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.scoring.contributions import contributions
from featpick.services.scoring.final_model import FinalModel
from featpick.services.tables.table import Table

Problem = Literal["out_of_range", "unseen_level", "not_a_number"]
_CHANCE = 0.001


@dataclass(frozen=True)
class Flag:
    """Rows that were scored, but whose value of a feature is unlike the training rows'."""

    feature: str
    problem: Problem
    rows: Ints

    def __str__(self) -> str:
        return f"{self.feature}: {self.problem.replace('_', ' ')}"


@dataclass(frozen=True)
class Scored:
    """Some rows, read as a model's training rows were, and what the model says of them."""

    model: FinalModel
    matrix: FeatureMatrix
    unreadable: dict[str, Ints]  # by feature, the rows whose text was taken for a gap

    @classmethod
    def of(cls, model: FinalModel, tables: Mapping[str, Table]) -> Self:
        """Raises InputError for a table or column that is lacking, or text in place of a number.

        Where the training rows had such text too, it is read as a gap, as theirs was, and flagged.
        """
        matrix, unreadable = model.features.read(tables), model.features.unreadable(tables[MAIN])
        for name, rows in unreadable.items():
            if not model.summaries[matrix.names.index(name)].has_text:
                more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
                raise InputError(
                    f"In row {rows[0] + 1:,}{more}, {name!r} is not a number in the model's unit. "
                    "Correct it, or leave it blank if it was not recorded."
                )
        return cls(model, matrix, unreadable)

    @cached_property
    def predictions(self) -> Floats:
        """(columns of the target, rows)."""
        return self.model.target.predictions(self.model.scores(self.matrix))

    @cached_property
    def flags(self) -> list[Flag]:
        found = [Flag(name, "not_a_number", rows) for name, rows in self.unreadable.items()]
        values = self.matrix.values
        low, high = self.model.expected.value[:, : values.shape[1]]
        outside = (values < low) | (values > high)
        for feature in outside.any(axis=0).nonzero()[0].tolist():
            problem: Problem = "unseen_level" if feature in self.matrix.levels else "out_of_range"
            found.append(
                Flag(self.matrix.names[feature], problem, np.flatnonzero(outside[:, feature]))
            )
        return found

    @property
    def calls(self) -> NDArray[np.object_] | None:
        """The class that each row is called, if the outcome has classes."""
        called = self.model.target.calls(self.predictions, self.model.threshold)
        return None if called is None else np.array(called[1], object)[called[0]]

    @property
    def contributions(self) -> Floats:
        """(features, outputs, rows)."""
        blocks = [contributions(self.model, inputs) for inputs in self.model.prepared(self.matrix)]
        return np.concatenate(blocks, axis=2)

    def columns(self, details: bool, with_contributions: bool) -> dict[str, NDArray[Any]]:
        """The predictions as a table; `details` adds `predicted_class` and `flags`."""
        names = self.model.target.columns
        table: dict[str, NDArray[Any]] = dict(zip(names, self.predictions, strict=True))
        if details:
            if (calls := self.calls) is not None:
                table["predicted_class"] = calls
            table["flags"] = said = np.full(self.matrix.n_rows, "", object)
            for flag in self.flags:
                earlier = said[flag.rows]
                said[flag.rows] = np.where(earlier == "", str(flag), earlier + f"; {flag}")
        if with_contributions:
            outputs = self.model.target.outputs
            for feature, by_output in zip(self.matrix.names, self.contributions, strict=True):
                for output, values in zip(outputs, by_output, strict=True):
                    which = f"_{output}" if len(outputs) > 1 else ""
                    table[f"contribution{which}_{feature}"] = values
        return table

    def cautions(self) -> list[str]:
        """A sentence for each feature that has flagged rows, or no events. It quotes no value."""
        flagged = [
            f"{flag} in {len(flag.rows):,} of {self.matrix.n_rows:,} rows, first in row "
            f"{flag.rows[0] + 1:,}."
            for flag in self.flags
        ]
        return flagged + [
            f"{name}: no row has any of its events, unlike the training rows. Check the events' "
            "keys, items and times."
            for name in self._without_events()
        ]

    def _without_events(self) -> Iterator[str]:
        """The summaries that every row lacks, where chance does not explain it."""
        for at, feature in enumerate(self.model.features.features):
            if feature.event:
                summary, blank = self.model.summaries[at], np.array([blank_of(feature)])
                band = summary.counted(blank, False).argmax()
                before = [*summary.counts, summary.missing]
                share = min((before[band] + SMALLEST_REPORTED_COUNT) / sum(before), 1)
                is_blank = np.isclose(self.matrix.column(at), blank, 0, 0, equal_nan=True)
                if is_blank.all() and share**self.matrix.n_rows < _CHANCE:
                    yield feature.name
