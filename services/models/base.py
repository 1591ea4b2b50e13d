"""What a classifier is given and what it returns."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from featpick.services.models.predictors.kinds import Predictor
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.preparation.rows import Rows, Training
from featpick.services.spec.options import Configured


@dataclass(frozen=True)
class HeldOut:
    """Scores for some training rows, from fits that did not see them."""

    rows: Ints  # positions in the training rows
    scores: Floats


@dataclass(frozen=True, kw_only=True)
class Models:
    """One fitted model for each prefix of a ranking.

    Scores are finite, C-contiguous float32 of shape (models, outputs, rows). Each kind of
    `Outcome` says what its outputs are, such as the log-odds of the second of two classes.
    """

    score: Callable[[Rows], Floats]
    predictor: Callable[[], Predictor]  # the last model as a record; may raise NotSaveableError
    score_quickly: Callable[[Rows], Floats] | None = None  # rounding may part identical rows
    held_out: HeldOut | None = None  # from models that can overfit, to choose thresholds on
    approximations: tuple[str, ...] = ()  # each a sentence, the same in every fold


class Classifier(Configured):
    sees_missingness: ClassVar[bool] = False  # whether it reads `Rows.missing`
    is_slow: ClassVar[bool] = False  # its steps start first, so that they do not end last

    def check_against(self, outcome: Outcome) -> None:
        """Raise InputError if the options do not suit this outcome."""

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        """What it estimates with all the candidates, for `Training.inherited` of a chosen few."""
        return {}

    @abstractmethod
    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        """Fit a model on `order[:size]` for each of `sizes`, which rise strictly to `len(order)`.

        Every feature in `order` owns a column, and `order` is never empty. It may hold thousands
        of codes, which must stay sparse. `device` is "cpu" or "cuda".
        """
