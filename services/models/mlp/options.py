"""The settings of the neural network, which can be checked without PyTorch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from featpick.services.spec.options import Configured

Width = Annotated[int, Field(ge=1, le=4096)]


class MlpOptions(Configured):
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)] = (64, 32)
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.1
    sparsity: Annotated[float, Field(ge=0, le=100)] = 0.02
    positive_weight: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0
    batch_size: Annotated[int, Field(ge=8, le=10**9)] | None = 512  # None: every row
    epochs: Annotated[int, Field(ge=1, le=100_000)] | None = None  # None: stop early
    clip: Annotated[float, Field(gt=0, le=1e6)] | None = 4.0  # in standard deviations
    nested: bool = True
    tune: bool = False
    trials: Annotated[int, Field(ge=2, le=1000)] = 20

    @model_validator(mode="before")
    @classmethod
    def _leave_sgd_unpenalised(cls, given: Any) -> Any:
        """The default penalties suit AdamW, whose steps do not shrink with the gradient."""
        if isinstance(given, Mapping) and given.get("optimizer") == "sgd":
            return {"weight_decay": 0.0, "sparsity": 0.0, **given}
        return given
