"""Everything that is fixed before the first fit, and that every step may read."""

from dataclasses import dataclass
from typing import Self

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.plan import check_size, k_grid
from featpick.services.evaluation.folds.splits import Scheme, make_scheme
from featpick.services.models.base import Classifier
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.recipe import rankable
from featpick.services.selectors.base import Selector
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import ALL_FEATURES, Spec


@dataclass(frozen=True)
class Study:
    """Steps refer to selectors, classifiers and references by their positions here."""

    spec: Spec
    cohort: Cohort
    scheme: Scheme
    grid: Ints
    selectors: list[Selector]
    classifiers: list[Classifier]
    lists: dict[str, Ints]  # the clinicians' reference sets
    measurements: Measurements

    @classmethod
    def of(cls, spec: Spec, cohort: Cohort) -> Self:
        n_rankable = len(rankable(cohort, spec))
        if not n_rankable:
            raise InputError(
                "no column is left to rank: each is the outcome, set aside or in `always_include`."
            )
        if cohort.classes.count > 2 and (spec.threshold.risk or spec.threshold.sensitivity):
            raise InputError(
                "spec.threshold needs an outcome with two classes; with more, the most probable is "
                "called. Remove it, or merge classes with `classes`."
            )
        classifiers = [classifier_for(method) for method in spec.classifiers]
        for classifier in classifiers:
            classifier.check_classes(cohort.classes.count)
        grid = k_grid(spec, n_rankable)
        check_size(spec, len(grid))
        return cls(
            spec=spec,
            cohort=cohort,
            scheme=make_scheme(cohort, spec),
            grid=grid,
            selectors=[selector_for(method) for method in spec.selectors],
            classifiers=classifiers,
            lists={name: cohort.features(names) for name, names in spec.reference_sets.items()},
            measurements=Measurements.of(cohort, spec),
        )

    @property
    def references(self) -> list[str]:
        return [*self.lists, ALL_FEATURES]
