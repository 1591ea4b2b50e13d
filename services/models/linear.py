"""Fitted linear models as a classifier returns them."""

from collections.abc import Callable

from featpick.services.models.base import Models
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.prefixes import Fits
from featpick.services.preparation.rows import Rows


def linear_models(fits: Fits, design_for: Callable[[Rows], Design]) -> Models:
    return Models(
        score=lambda rows: fits.scores(design_for(rows)),
        score_quickly=lambda rows: fits.scores(design_for(rows), keep_ties=False),
        approximations=fits.approximations,
    )
