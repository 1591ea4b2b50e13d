"""`featpick.load_model` and `findings.model`: a saved model, used on DataFrames and files."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from featpick.services.columns.definitions import MAIN
from featpick.services.common.errors import InputError
from featpick.services.results.model_tables import ScoreCard
from featpick.services.scoring.cards import score_card
from featpick.services.scoring.files import replacing
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.predicting import Scored
from featpick.services.scoring.sql import select
from featpick.services.tables.frames import table_from_frame
from featpick.services.tables.reading import read_table
from featpick.services.tables.table import Table

FilePath = str | os.PathLike[str]
Data = pd.DataFrame | FilePath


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
            tables: Any further table that the features come from, such as `codes`.
        """
        scored = Scored.of(self.saved, _tables(data, tables))
        if not details and scored.flags:
            warnings.warn(" ".join(scored.cautions()), stacklevel=2)
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(scored.columns(details, contributions), index=index, copy=False)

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


def _tables(main: Data, others: dict[str, Data]) -> dict[str, Table]:
    return {name: _table(data) for name, data in {**others, MAIN: main}.items()}


def _table(data: Data) -> Table:
    if isinstance(data, str | os.PathLike):
        return read_table(Path(data).expanduser())
    if not isinstance(data, pd.DataFrame):
        raise InputError("give a pandas DataFrame or a path to a file.")
    return table_from_frame(data, hashed=False)
