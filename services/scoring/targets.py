"""What a saved model predicts, and the step from its scores to `prediction`, by outcome kind."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, softmax

from featpick.services.common.records import Record
from featpick.services.numerics.arrays import Floats, Ints

PREDICTION = "prediction"


class ClassTarget(Record):
    """With two classes the one score is the second's log-odds; with more, softmax gives risks."""

    kind: Literal["classes"] = "classes"
    classes: tuple[str, ...] = Field(min_length=2)

    @property
    def columns(self) -> list[str]:
        """The name of each prediction, of which there is one for each score."""
        if len(self.classes) == 2:
            return [PREDICTION]
        return [f"{PREDICTION}_{name}" for name in self.classes]

    def predictions(self, scores: Floats) -> Floats:
        """From (outputs, rows) scores, in the same shape."""
        risks: Floats = expit(scores) if len(scores) == 1 else softmax(scores, axis=0)
        return risks

    def sql(self, scores: list[str]) -> list[str]:
        """`predictions` in SQL, from the names of the columns that hold the scores."""
        others = [["0"]] if len(scores) == 1 else [[s for s in scores if s != x] for x in scores]
        return [
            f"1 / (1 + {' + '.join(bounded_exp(f'{other} - {own}') for other in rest)})"
            for own, rest in zip(scores, others, strict=True)
        ]

    def calls(self, predictions: Floats, threshold: float | None) -> tuple[Ints, tuple[str, ...]]:
        """The class that each row is called, as a number, and the classes' names."""
        if len(predictions) > 1:
            return predictions.argmax(axis=0), self.classes
        return (predictions[0] >= (threshold or 0)).astype(np.intp), self.classes


Target = ClassTarget
"""A further kind joins this as a union on `kind`."""


def bounded_exp(expression: str) -> str:
    """EXP in SQL. Postgres raises an error where it would overflow or underflow."""
    return (
        f"EXP(CASE WHEN {expression} > 600 THEN 600 WHEN {expression} < -600 THEN -600 "
        f"ELSE {expression} END)"
    )
