"""The penalised regression of the outcome's `least_squares_targets` on some features.

It minimises `mean loss + l1 * sum(|b|) + l2 / 2 * sum(b ** 2)`. The loss is half the squared error,
or the log loss. The intercept and the `always_include` columns are not penalised.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featpick.services.fitting.moments import inner_grams, is_narrow
from featpick.services.fitting.targets import least_squares_targets
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.preparation.rows import LabelledRows, Layout, Rows, Training

MAX_ACTIVE = 1500
"""A path over more columns than a working set holds ends when this many are in the model."""

_WORKING_SET = (100, 2000)  # the fewest and the most columns
_DAMPING = 1e-4  # of a standardised column's curvature, and well above float32's rounding


@dataclass(eq=False)
class Regression:
    """What to fit. Coefficients are (targets, fits, 1 + columns): the intercept, then `columns`."""

    training: Training
    features: Ints  # the penalised ones
    logistic: bool
    cut_short: bool = False  # whether any path has ended at `MAX_ACTIVE`

    @cached_property
    def columns(self) -> Ints:
        return self.training.layout.columns(np.union1d(self.features, self.training.fixed))

    @cached_property
    def penalised(self) -> Floats:
        owners = self.training.layout.owners[self.columns]
        return np.append(0.0, np.isin(owners, self.features))

    @cached_property
    def damping(self) -> Floats:
        """Added to a Hessian's diagonal, and not to the loss.

        The levels of an unpenalised category are collinear. Rounding can tilt that flat direction
        downhill, and nothing else would stop a descent along it.
        """
        return np.append(0.0, _DAMPING * (1 - self.penalised[1:]))

    @cached_property
    def has_gram(self) -> bool:
        """Whether `inner_sums` say all there is to know, so that the rows are never read again."""
        return not self.logistic and is_narrow(self.training)

    @cached_property
    def twins(self) -> Ints:
        """For each candidate, a number that it shares with identical features in the problem."""
        included = np.isin(self.training.candidates, self.features)
        return np.where(included, first_twins(self.training), np.arange(len(included)))

    @property
    def targets(self) -> Floats:
        return least_squares_targets(self.training)

    @cached_property
    def inner_squares(self) -> Floats:
        """For each inner fold, the targets' weighted sum of squares."""
        squares = np.square(self.targets).sum(axis=0, dtype=np.float64) * self.weights
        return np.array([squares[fold].sum() for fold in self.training.inner_folds])

    @cached_property
    def weights(self) -> Floats:
        given = self.training.weights
        return np.ones(len(self.training), np.float32) if given is None else given

    @cached_property
    def inner_sums(self) -> tuple[Floats, Floats]:
        """For each inner fold, the Gram matrix and the targets' products with the columns."""
        grams = inner_grams(self.training, True)
        if len(self.penalised) < grams.shape[1]:
            kept = np.append(0, 1 + self.columns)
            grams = grams.take(kept, axis=1).take(kept, axis=2)
        weighted = self.targets * self.weights
        spread = np.zeros((len(grams), *weighted.shape), np.float32)
        for number, fold in enumerate(self.training.inner_folds):
            spread[number, :, fold] = weighted[:, fold]
        return grams, self.correlate(spread)

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """`inner_sums` over all the training rows."""
        grams, products = self.inner_sums
        return grams.sum(axis=0), products.sum(axis=0)

    def sums_without(self, held_out: int | None) -> tuple[Floats, Floats]:
        """`sums` less that inner fold's, as means."""
        squares, products = self.sums
        if held_out is not None:
            squares, products = (
                total - by_fold[held_out]
                for total, by_fold in zip(self.sums, self.inner_sums, strict=True)
            )
        return squares / squares[0, 0], products / squares[0, 0]

    def held_out_losses(self, coefficients: Floats, held_out: int) -> Floats:
        """From (..., targets, fits, 1 + columns) to (..., fits), by `inner_sums`."""
        squares, products = (by_fold[held_out] for by_fold in self.inner_sums)
        flat = coefficients.reshape(-1, len(squares))
        used = np.flatnonzero(flat.any(axis=0))
        fitted = flat[:, used] @ squares[used] if 2 * len(used) < len(squares) else flat @ squares
        change = np.vecdot(fitted.reshape(coefficients.shape) - 2 * products[:, None], coefficients)
        losses: Floats = (self.inner_squares[held_out] + change.sum(axis=-2)) / (2 * squares[0, 0])
        return losses

    def shares_without(self, held_out: int | None) -> Floats:
        """(rows,): the weights, with none on that inner fold, scaled to add up to 1."""
        shares = self.weights.copy()
        if held_out is not None:
            shares[self.training.inner_folds[held_out]] = 0
        shares /= shares.sum(dtype=np.float64)
        return shares

    @cached_property
    def _candidate_of(self) -> Ints:
        """Each coefficient's position among the candidates; past the last if it is unpenalised."""
        candidates = self.training.candidates
        positions = np.searchsorted(candidates, self.training.layout.owners[self.columns])
        return np.where(self.penalised, np.append(0, positions), len(candidates))

    def by_candidate(self, values: Floats, combine: np.ufunc) -> Floats:
        """From (1 + columns,) to (candidates,); zero for a candidate outside the problem."""
        combined = np.zeros(len(self.training.candidates) + 1)
        combine.at(combined, self._candidate_of, values)
        return combined[:-1]

    def pulls(self, coefficients: Floats) -> Floats:
        """(1 + columns,): each steepest gradient there, the L1 penalty below which it enters."""
        if self.has_gram:
            squares, products = self.sums
            gradient = (coefficients @ squares - products[:, None]) / squares[0, 0]
        else:
            residuals = self.residuals(self.predict(coefficients))
            gradient = self.correlate(residuals * self.shares_without(None))
        pulls: Floats = np.abs(gradient).max(axis=(0, 1)) * self.penalised
        return pulls

    def working_set(self, pulls: Floats, is_active: Bools, size: int) -> Ints | None:
        """About `size` positions among the coefficients: the active, then those pulled hardest.

        None if too many are active. Both arrays have an entry for each coefficient.
        """
        if len(pulls) > _WORKING_SET[1] and is_active.sum() >= MAX_ACTIVE:
            self.cut_short = True
            return None
        size = min(int(np.clip(size, *_WORKING_SET)), len(pulls))
        return np.sort(np.argpartition(np.where(is_active, -np.inf, -pulls), size - 1)[:size])

    def rows_of(self, working: Ints) -> LabelledRows:
        """The training rows, with a column for each of a working set's but the intercept."""
        training, layout = self.training, self.training.layout
        columns = self.columns[working[1:] - 1]
        dense, coded = np.split(columns, [np.searchsorted(columns, training.n_dense)])
        owners = layout.owners[columns]
        return LabelledRows(
            layout=Layout(
                names=("",) * len(columns),
                kinds=layout.kinds[owners],
                starts=np.arange(len(columns) + 1),
                centre=layout.centre[columns],
                scale=layout.scale[columns],
            ),
            dense=training.take(dense),
            codes=training.codes[:, coded - training.n_dense]
            if training.codes.shape[1]
            else training.codes,
            missing=training.missing[:, :0],
            outcome=training.outcome,
        )

    def residuals(self, linear: Floats) -> Floats:
        """The loss's slopes, given (..., targets, fits, rows) predictions."""
        targets = self.targets[:, None]
        if not self.logistic:
            return linear - targets
        residuals: Floats = np.tanh(linear / 2) / 2 - (targets - 0.5)  # the sigmoid, vectorised
        return residuals

    def predict(self, coefficients: Floats) -> Floats:
        """From (..., 1 + columns) to (..., rows)."""
        spread = np.zeros((*coefficients.shape[:-1], 1 + self.training.layout.starts[-1]))
        spread[..., np.append(0, 1 + self.columns)] = coefficients
        return predictions(self.training, spread)

    def correlate(self, values: Floats, precise: bool = True) -> Floats:
        """From (..., rows) to (..., 1 + columns)."""
        flat = values.reshape(-1, values.shape[-1])
        if precise and self.training.codes.shape[1]:  # sparse products drift in float32
            flat = flat.astype(np.float64)
        products = np.empty((len(flat), 1 + len(self.columns)))
        products[:, 0] = flat.sum(axis=1, dtype=np.float64)
        products[:, 1:] = self.training.correlate(flat.T)[self.columns].T
        return products.reshape(*values.shape[:-1], -1)


def predictions(rows: Rows, coefficients: Floats) -> Floats:
    """From (..., 1 + all the rows' columns) to (..., rows)."""
    flat = coefficients.reshape(-1, coefficients.shape[-1])
    linear = np.add(rows.dot(flat[:, 1:].T).T, flat[:, :1], dtype=np.float32, order="C")
    return linear.reshape(*coefficients.shape[:-1], -1)
