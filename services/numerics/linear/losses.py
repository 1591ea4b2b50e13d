"""Losses, by their derivatives with respect to scores of shape (models, outputs, rows)."""

from abc import ABC, abstractmethod

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.devices import Device, Tensor


class Loss(ABC):
    """A convex function of all rows' scores, scaled like a negative log-likelihood."""

    shift_invariant = False  # whether adding a constant to all of a row's outputs changes nothing
    stiff_when_wide = True  # whether first-order steps crawl with more columns than rows
    has_dispersion = False  # whether the noise's variance is unknown; see `dispersion`
    couples_rows = False  # whether `slopes` needs the scores of all rows at once

    device: Device
    n_outputs: int
    effective_size: int  # the rows of the rarest class, the events, or the rows

    @abstractmethod
    def slopes(self, scores: Tensor, rows: slice = slice(None)) -> Tensor:
        """First derivatives. `scores` may be overwritten."""

    @abstractmethod
    def curvatures(self, scores: Floats) -> Floats:
        """Second derivatives of one model, (outputs, rows), leaving out the mixed ones."""

    @abstractmethod
    def curvature_floor(self) -> Floats:
        """A small share of the curvature that a misfitted row has, for each output."""

    @abstractmethod
    def intercepts(self) -> Floats:
        """The best model without columns."""

    def dispersion(self, scores: Floats, parameters: float) -> float:
        """What to divide the loss by to make it a likelihood, given one fit's scores and size."""
        return 1.0

    def couplings(self, scores: Floats) -> list[tuple[Floats, Floats]]:
        """The second derivatives across rows, for each output: the sum of s v v'.

        Each is (m,) signs s and (m, rows) vectors v, at one model's (outputs, rows) scores.
        """
        return []

    def by_row(self, scores: Floats) -> tuple[Floats, Floats | None]:
        """A squared or Poisson loss that agrees with this one at some models' scores.

        That is (outputs, rows) targets and, for Poisson's, exposures in the scores' shape.
        """
        raise NotImplementedError


class RowLoss(Loss):
    """A weighted sum over rows, each of which has a target for each output."""

    def __init__(self, targets: Floats, weights: Floats | None, device: str) -> None:
        self.device, self.n_outputs = Device(device), len(targets)
        self.targets = self.device.put(targets)
        self.weights = None if weights is None else self.device.put(weights)

    def slopes(self, scores: Tensor, rows: slice = slice(None)) -> Tensor:
        slopes = self._slopes(scores, self.targets[:, rows])
        if self.weights is not None:
            slopes *= self.weights[rows]
        return slopes

    def curvatures(self, scores: Floats) -> Floats:
        curvatures = self._curvatures(self.device.put(scores)[None])[0]
        if self.weights is not None:
            curvatures *= self.weights
        return self.device.get(curvatures)

    @abstractmethod
    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def _curvatures(self, scores: Tensor) -> Tensor: ...


class ClassLoss(RowLoss):
    """Two classes have one output; more have one output a class."""

    stiff_when_wide = False

    def __init__(self, y: Ints, n_classes: int, weights: Floats | None, device: str) -> None:
        classes = np.arange(n_classes) if n_classes > 2 else np.array([1])
        super().__init__(self._targets(y == classes[:, None]), weights, device)
        self.effective_size = int(np.bincount(y, minlength=n_classes).min())
        totals = np.bincount(y, weights, n_classes) + 0.5
        self.shares: Floats = (totals / totals.sum())[classes]

    def curvature_floor(self) -> Floats:
        return 0.02 * self.shares * (1 - self.shares)

    def _targets(self, members: Bools) -> Floats:
        return np.where(members, np.float32(1), np.float32(-1))


class Binomial(ClassLoss):
    """The sigmoid is written with tanh, which is vectorised and cannot overflow."""

    def intercepts(self) -> Floats:
        return np.log(self.shares / (1 - self.shares))

    def skews(self, scores: Tensor, rows: slice) -> Tensor:
        """Third derivatives."""
        skews = -self.device.xp.tanh(0.5 * scores) * self._curvatures(scores)
        return skews if self.weights is None else skews * self.weights[rows]

    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor:
        scores *= 0.5
        slopes = self.device.xp.tanh(scores)
        slopes -= targets
        slopes *= 0.5
        return slopes

    def _curvatures(self, scores: Tensor) -> Tensor:
        return 0.25 * (1 - self.device.xp.tanh(0.5 * scores) ** 2)


class Multinomial(ClassLoss):
    shift_invariant = True

    def intercepts(self) -> Floats:
        logs: Floats = np.log(self.shares)
        return logs - float(logs.mean())

    def _targets(self, members: Bools) -> Floats:
        return members.astype(np.float32)

    def _risks(self, scores: Tensor) -> Tensor:
        xp = self.device.xp
        # The floor keeps risks out of the subnormal range, where arithmetic is slow.
        shifted = scores - xp.max(scores, axis=1, keepdims=True)
        risks = xp.exp(xp.clip(shifted, -40.0, None))
        risks *= 1 / xp.sum(risks, axis=1, keepdims=True)
        return risks

    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor:
        slopes = self._risks(scores)
        slopes -= targets
        return slopes

    def _curvatures(self, scores: Tensor) -> Tensor:
        # The factor stands for the terms across outputs; it is exact where risks are equal.
        risks, outputs = self._risks(scores), self.n_outputs
        return risks * (1 - risks) * (outputs / (outputs - 1))


class SquaredHinge(ClassLoss):
    """For two classes."""

    def curvature_floor(self) -> Floats:
        return np.array([0.2])

    def intercepts(self) -> Floats:
        return 2 * self.shares - 1

    def _slopes(self, scores: Tensor, targets: Tensor) -> Tensor:
        scores *= targets
        scores -= 1
        slopes = self.device.xp.clip(scores, None, 0.0)
        slopes *= 2 * targets
        return slopes

    def _curvatures(self, scores: Tensor) -> Tensor:
        xp = self.device.xp
        return 2 * xp.astype(scores * self.targets < 1, xp.float32)
