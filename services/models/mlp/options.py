"""The settings of the neural network, which can be checked without PyTorch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from featpick.services.spec.options import Configured

Width = Annotated[int, Field(ge=1, le=4096)]


class MlpOptions(Configured):
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)] = Field(
        default=(64, 32), description="The width of each SELU layer."
    )
    optimizer: Literal["adamw", "sgd"] = Field(
        default="adamw",
        description="AdamW's weights are averaged over recent steps; SGD has Nesterov momentum.",
    )
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = Field(
        default=None,
        description="The optimizer's step size; by default 0.01, or 0.02 for AdamW on fewer than "
        "2,500 training rows.",
    )
    momentum: Annotated[float, Field(ge=0, lt=1)] = Field(
        default=0.9, description="For AdamW, this is β₁."
    )
    weight_decay: Annotated[float, Field(ge=0, le=1)] = Field(
        default=0.1,
        description="On weights, not biases; by default 0 with `sgd`. AdamW multiplies it by 1 "
        "+ 2,000 / the rows of the rarest class.",
    )
    sparsity: Annotated[float, Field(ge=0, le=100)] = Field(
        default=0.02,
        description="A group lasso on each input, scaled up when there are few events for each; "
        "by default 0 with `sgd`.",
    )
    positive_weight: Annotated[float, Field(ge=1e-3, le=1e3)] = Field(
        default=1.0,
        description="Multiplies the loss of positive rows, and the risks are corrected for it. "
        "Two classes only.",
    )
    batch_size: Annotated[int, Field(ge=8, le=10**9)] | None = Field(
        default=512,
        description="`null` for all rows. Minibatches favour rare classes, and the risks are "
        "corrected for it.",
    )
    epochs: Annotated[int, Field(ge=1, le=100_000)] | None = Field(
        default=None, description="A fixed number, in place of early stopping."
    )
    clip: Annotated[float, Field(gt=0, le=1e6)] | None = Field(
        default=4.0, description="Limits inputs, in standard deviations; `null` for no limit."
    )
    nested: bool = Field(
        default=True, description="Whether one network serves every k; `false` trains one for each."
    )
    tune: bool = Field(
        default=False,
        description="Whether Optuna searches the widths, learning rate, weight decay and SGD's "
        "momentum, on the held-out inner fold.",
    )
    trials: Annotated[int, Field(ge=2, le=1000)] = Field(
        default=20, description="How many settings `tune` tries."
    )

    @model_validator(mode="before")
    @classmethod
    def _leave_sgd_unpenalised(cls, given: Any) -> Any:
        """The default penalties suit AdamW, whose steps do not shrink with the gradient."""
        if isinstance(given, Mapping) and given.get("optimizer") == "sgd":
            return {"weight_decay": 0.0, "sparsity": 0.0, **given}
        return given
