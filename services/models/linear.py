"""Fitted linear models as a classifier returns them."""

from collections.abc import Callable

from featpick.services.models.base import Models
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.prefixes import Fits
from featpick.services.preparation.rows import Rows


def linear_models(
    fits: Fits, design_for: Callable[[Rows], Design], terms_of: Callable[[Floats], SumOfTerms]
) -> Models:
    """`terms_of` takes one model's (outputs, design columns) coefficients."""
    return Models(
        score=lambda rows: fits.scores(design_for(rows)),
        score_quickly=lambda rows: fits.scores(design_for(rows), keep_ties=False),
        predictor=lambda: terms_of(fits.coefficients[-1].astype(float)),
        approximations=fits.approximations,
    )


def linear_terms(rows: Rows, columns: Ints, coefficients: Floats) -> SumOfTerms:
    """The model with these coefficients on `design_of`, which leaves sparse columns uncentred."""
    layout, slopes = rows.layout, coefficients[:, 1:]
    offsets = rows.is_sparse[columns] * layout.centre[columns] / layout.scale[columns]
    return SumOfTerms.linear(layout, columns, coefficients[:, 0] + slopes @ offsets, slopes)
