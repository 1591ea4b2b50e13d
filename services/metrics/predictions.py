"""What fitted models say of some rows, and the step from their raw scores to that."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from featpick.services.common.records import Record
from featpick.services.common.stored_arrays import StoredArray
from featpick.services.numerics.arrays import Bools, Floats, Ints


class Predictions(Record):
    """What some models say of the same rows."""

    scores: StoredArray  # (models, outputs, rows), as the outcome's `Link` defines them
    calls: StoredArray  # (models, rows): the class called; 0 for other outcomes
    train_accuracy: StoredArray  # (models,)

    @classmethod
    def without_calls(cls, scores: Floats) -> Self:
        calls, unknown = np.zeros(scores[:, 0].shape, np.int16), np.full(len(scores), np.nan)
        return cls(scores=scores, calls=calls, train_accuracy=unknown)

    def take(self, rows: Ints | Bools) -> Self:
        return self.model_copy(
            update={
                "scores": np.ascontiguousarray(self.scores[:, :, rows]),
                "calls": np.ascontiguousarray(self.calls[:, rows]),
            }
        )

    def of_models(self, models: slice) -> Self:
        return self.model_copy(update={name: own[models] for name, own in self})

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """Several sets of models' predictions for the same rows."""
        if len(parts) == 1:
            return parts[0]
        fields = cls.model_fields
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in fields})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The same models' predictions for several sets of rows, end to end."""
        return cls(
            scores=np.concatenate([part.scores for part in parts], axis=-1),
            calls=np.concatenate([part.calls for part in parts], axis=-1),
            train_accuracy=np.mean([part.train_accuracy for part in parts], axis=0),
        )


class Correction(Record):
    """What held-out predictions say of a pick, with which its refit is corrected."""

    factor: float = 1  # multiplies the scores, to undo overfitting
    held_out_error: float | None = None  # the mean absolute error, which sizes intervals


class Link(Record):
    """Turns some models' raw scores into predictions. It is fitted on training rows, after them."""

    factor: float = 1  # see `Correction`

    @abstractmethod
    def predictions(self, raw_scores: Floats) -> Predictions:
        """From (models, outputs, rows) scores, as `Models.score` gives them."""

    def scaling(self) -> tuple[float, Floats]:
        """The slope and the shifts that put a lone model's raw scores on their stated scale."""
        return self.factor, np.zeros(1)


class RawScores(Link):
    """For where only the scores' order and slope are read."""

    def predictions(self, raw_scores: Floats) -> Predictions:
        return Predictions.without_calls(raw_scores)
