"""`model.json`: the model that was assessed, with all that is needed to score new patients."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.population import Population
from featpick.services.cohort.schema import FeatureSchema
from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.models.predictors.base import Derived, Inputs, Scores
from featpick.services.models.predictors.kinds import Predictor
from featpick.services.numerics.arrays import Floats
from featpick.services.scoring.evidence import Evidence
from featpick.services.scoring.outcomes.registry import Target
from featpick.services.scoring.preparation import CategoryRule, Preparation
from featpick.services.scoring.summaries import FeatureSummary

SCHEMA_VERSION = 1
_BLOCK_CELLS = 2**18  # prepared at a time, so that they stay in cache


class Calibration(Record):
    """The predictor's scores are multiplied by `slope`, and then `shifts` are added."""

    slope: float
    shifts: Scores

    def apply(self, scores: Floats) -> Floats:
        calibrated: Floats = scores * self.slope + np.array(self.shifts)[:, None]
        return calibrated


class FinalModel(Record):
    """Every list in it that is "by feature" follows the order of `features`."""

    format: Literal["featpick model"] = "featpick model"
    schema_version: Literal[1] = 1
    classifier: str
    target: Target
    threshold: float | None = Field(ge=0, le=1)  # the risk from which a row is called positive
    features: FeatureSchema
    preparation: Preparation
    predictor: Predictor
    calibration: Calibration
    summaries: tuple[FeatureSummary, ...]  # by feature, of the training rows
    population: Population | None = None
    evidence: Evidence | None = None  # added once the experiment has been assessed

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Raises InputError, which quotes nothing of `text`, if it is not a whole model."""
        try:
            given = json.loads(text)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict) or given.get("format") != "featpick model":
            raise InputError("This is not a featpick model. Use the model.json of a run.")
        if isinstance(version := given.get("schema_version"), int) and version > SCHEMA_VERSION:
            raise InputError("This model was saved by a later featpick. Upgrade to use it.")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][:1])) or "its parts do not match"
            raise InputError(f"The model is damaged ({place}). Use the file as saved.") from None

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model's file, or the model.json in a run's folder."""
        path = path / "model.json" if path.is_dir() else path
        try:
            return cls.from_json(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {str(path)!r}: {error.strerror}.") from None

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode()

    def scores(self, matrix: FeatureMatrix) -> Floats:
        """(outputs, rows), for rows that `features` has read."""
        blocks = [self.scores_of(inputs) for inputs in self.prepared(matrix)]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def scores_of(self, inputs: Inputs) -> Floats:
        return self.calibration.apply(self.predictor.scores(inputs))

    def prepared(self, matrix: FeatureMatrix) -> Iterator[Inputs]:
        """The rows as the predictor takes them, a block at a time."""
        height = max(_BLOCK_CELLS // max(len(matrix.names), 1), 4096)
        for start in range(0, matrix.n_rows, height):
            yield self.preparation.apply(matrix, slice(start, start + height))

    @cached_property
    def expected(self) -> Derived[Floats]:
        """(2, features): the range of values that are not flagged. An unseen level is -1."""
        ranges = [
            (0, np.inf) if feature.type == "category" else summary.expected or (-np.inf, np.inf)
            for feature, summary in zip(self.features.features, self.summaries, strict=True)
        ]
        return Derived(np.array(ranges, float).reshape(-1, 2).T)

    @property
    def typical(self) -> Inputs:
        """One row with each number's fill, each category's commonest level, and no code."""
        values = np.array([rule.fill for rule in self.preparation.rules], float)[:, None]
        return Inputs(values, np.zeros(values.shape, bool))

    @model_validator(mode="after")
    def _parts_match(self) -> Self:
        """So that an edited file fails when it is opened, and not on some later patient."""
        features, rules = self.features.features, self.preparation.rules
        outputs = len(self.target.outputs)
        try:
            for feature, rule, _ in zip(features, rules, self.summaries, strict=True):
                if isinstance(rule, CategoryRule) and len(rule.groups) != len(feature.levels):
                    raise ValueError("each level needs a group")
            for each in self.preparation.imputations:
                self.typical.values[list(each.features)] = each.regression.scores(self.typical)
            if (
                not len(self.predictor.scores(self.typical))
                == len(self.calibration.shifts)
                == outputs
            ):
                raise ValueError("each output needs a score")
        except IndexError:
            raise ValueError("it refers to a feature that it does not define") from None
        return self
