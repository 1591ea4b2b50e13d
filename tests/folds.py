"""Small cohorts and prepared folds from plain arrays."""

import numpy as np
from scipy import sparse

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.recipe import prepare
from featpick.services.selectors.base import Request
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec

UNFILTERED = {"max_missing": None, "min_count": None, "clip": None}


def cohort_of(x, y, categorical=(), codes=None, **fields):
    """Columns are named x0000..., codes z00000...; categorical columns hold level numbers.

    `y` is class numbers, or an `Outcome` of any kind.
    """
    values = np.asfortranarray(x, dtype=np.float64)
    codes = sparse.csc_array((len(y), 0) if codes is None else codes, dtype=np.float32)
    return Cohort(
        names=(
            *(f"x{j:04}" for j in range(values.shape[1])),
            *(f"z{j:05}" for j in range(codes.shape[1])),
        ),
        values=values,
        levels={
            j: tuple(f"level{level:03}" for level in range(int(np.nanmax(values[:, j])) + 1))
            for j in categorical
        },
        codes=codes,
        outcome=y if isinstance(y, Outcome) else Classes.numbered(np.asarray(y, dtype=np.intp)),
        **fields,
    )


def spec_of(**fields):
    return Spec.model_validate({"target": "y", **fields})


def training_of(cohort, **spec_fields):
    """Every row, prepared. They come back shuffled: use their own outcome, not the cohort's."""
    return prepare(cohort, np.arange(cohort.n_rows), spec_of(**spec_fields))[1]


def fold_of(cohort, test_share=0.3, **spec_fields):
    """(training, test rows), the last `test_share` of the cohort being the test rows."""
    train, test = np.split(np.arange(cohort.n_rows), [round(cohort.n_rows * (1 - test_share))])
    recipe, training = prepare(cohort, train, spec_of(**spec_fields))
    return training, recipe.apply(cohort, test).labelled(cohort.outcome.take(test))


def request_for(cohort, training=None, depth=None, **spec_fields):
    """`training` is needed only by a selector that calls others."""
    spec = spec_of(**spec_fields)
    request = Request(
        depth=depth or len(cohort.names),
        references={name: cohort.features(names) for name, names in spec.reference_sets.items()},
        measurements=Measurements.of(cohort, spec),
        device="cpu",
        rank=lambda method: selector_for(method).rank(training, request),
    )
    return request
