"""`featpick.load_model` and `findings.model`: a saved model, used on DataFrames and files."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from featpick.services.cohort.event_tables import event_tables
from featpick.services.columns.definitions import MAIN
from featpick.services.common.errors import InputError
from featpick.services.report.validation import render_validation, validation_text, write_validation
from featpick.services.results.model_tables import ScoreCard
from featpick.services.results.validation import Validation
from featpick.services.scoring.cards import score_card
from featpick.services.scoring.files import replacing
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.predicting import Scored
from featpick.services.scoring.sql import select
from featpick.services.scoring.validation import Validated, validate
from featpick.services.spec.reading import EveryRow
from featpick.services.tables.frames import table_from_frame
from featpick.services.tables.reading import read_table
from featpick.services.tables.table import Table

FilePath = str | os.PathLike[str]
Data: TypeAlias = pd.DataFrame | FilePath


def load_model(path: FilePath) -> "Model":
    """Open a model.json, or the one in a run's folder. Raises InputError if it is not a model."""
    return Model(FinalModel.load(Path(path).expanduser()))


@dataclass(frozen=True, repr=False)
class Model:
    """The model that an experiment assessed. `saved` is its document, as in model.json."""

    saved: FinalModel

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return self.saved.features.columns

    @property
    def threshold(self) -> float | None:
        """Of two classes, the risk from which a patient is called positive."""
        return self.saved.threshold

    @property
    def score_card(self) -> ScoreCard | None:
        """Each feature's bands and points, and each total's risk; None unless it is a card."""
        return score_card(self.saved)

    def predict(
        self, data: Data, *, details: bool = False, contributions: bool = False, **tables: Data
    ) -> pd.DataFrame:
        """A row for each of `data`'s, with its index and a `prediction` column.

        Three or more classes get a column each. Raises InputError if a column is lacking.

        Args:
            data: A DataFrame or a file with the model's `columns`; any others are ignored.
            details: Add `predicted_class`, and `flags` for values unlike the training rows'.
                Without it, such values raise a warning.
            contributions: Add how far each feature moves the score from the typical patient's.
            tables: Any further table that the features come from: `codes`, and each table of
                events by its name.
        """
        scored = Scored.of(self.saved, _tables(self.saved, data, tables))
        if not details and (cautions := scored.cautions()):
            warnings.warn(" ".join(cautions), stacklevel=2)
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(scored.columns(details, contributions), index=index, copy=False)

    def validate(self, data: Data, **tables: Data) -> "Check":
        """Score the frozen model on new rows, as `featpick validate` does.

        Without the outcome's column in `data`, only drift is measured. `tables` is as in `predict`.
        """
        return Check(validate(self.saved, _tables(self.saved, data, tables)))

    def sql(self, table: str = "patients", keep: Sequence[str] = ()) -> str:
        """One SELECT, for SQLite or Postgres, that gives the predictions for `table`'s rows.

        `keep` names columns to return beside them. Raises InputError for trees and networks.
        """
        return select(self.saved, table, [keep] if isinstance(keep, str) else keep)

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `load_model` and the command line."""
        with replacing(Path(path).expanduser()) as partial:
            partial.write_bytes(self.saved.to_json())

    def __repr__(self) -> str:
        return (
            f"<featpick.Model: {self.saved.classifier} on {', '.join(self.saved.features.names)}>"
        )


@dataclass(frozen=True, repr=False)
class Check:
    """A validation of a model. It prints as its verdict."""

    validated: Validated

    @property
    def results(self) -> Validation:
        return self.validated.results

    @property
    def metrics(self) -> pd.DataFrame:
        """A row for each metric, beside its published value; empty without an outcome."""
        published = {name: each.mean for name, each in self.results.published.items()}
        rows = {
            name: [each.mean, each.low, each.high, published.get(name)]
            for name, each in (self.results.metrics or {}).items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["mean", "low", "high", "published"])

    @property
    def drift(self) -> pd.DataFrame:
        """A row for each feature."""
        return pd.DataFrame([dict(each) for each in self.results.drift]).set_index("feature")

    @property
    def recalibrated(self) -> Model | None:
        """The model with its risks matched to these rows; None if they cannot support one."""
        return Model(self.validated.recalibrated) if self.validated.recalibrated else None

    def report(self) -> str:
        """The report, as HTML."""
        return render_validation(self.results)

    def save(self, folder: FilePath) -> Path:
        """Write results.json, report.html and any recalibrated.json; return the report's path."""
        return write_validation(self.validated, Path(folder).expanduser())

    def __repr__(self) -> str:
        return validation_text(self.results)


def _tables(model: FinalModel, main: Data, others: dict[str, Data]) -> dict[str, Table]:
    found = {name: _located(data) for name, data in {**others, MAIN: main}.items()}
    events, read = event_tables(model.features, found), EveryRow(wanted=model.features.columns)
    return events | {name: _table(data, read) for name, data in found.items() if name not in events}


def _located(data: Data) -> pd.DataFrame | Path:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser()
    if not isinstance(data, pd.DataFrame):
        raise InputError("give a pandas DataFrame or a path to a file.")
    return data


def _table(data: pd.DataFrame | Path, read: EveryRow) -> Table:
    return (
        read_table(data, read) if isinstance(data, Path) else table_from_frame(data, hashed=False)
    )
