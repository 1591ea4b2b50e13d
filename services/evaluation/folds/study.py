"""Everything that is fixed before the first fit, and that every step may read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.costs import Measurements
from featpick.services.cohort.screening.codings import Codings
from featpick.services.common.errors import InputError
from featpick.services.evaluation.folds.plan import check_size, k_grid, resolve, suited
from featpick.services.evaluation.folds.splits import Scheme, Split, make_scheme
from featpick.services.metrics.bootstrap import bootstrap_weights
from featpick.services.metrics.contrasts import best_recorded_rows
from featpick.services.metrics.registry import SCORERS
from featpick.services.metrics.scorer import Scorer
from featpick.services.models.base import Classifier
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.arrays import Bools, Floats, Ints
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
    gappy_lists: dict[str, Bools]  # of those with gaps, the rows on which each is judged
    measurements: Measurements
    _bootstraps: dict[tuple[str, str], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, spec: Spec, cohort: Cohort) -> Self:
        n_rankable = len(rankable(cohort, spec))
        if not n_rankable:
            raise InputError(
                "no column is left to rank: each is the outcome, set aside or in `always_include`."
            )
        outcome = cohort.outcome
        spec = resolve(suited(spec, outcome.kind)).model_copy(update=outcome.settled())
        SCORERS[outcome.kind].check(spec, outcome, cohort.scores)
        selectors = [selector_for(method) for method in spec.selectors]
        classifiers = [classifier_for(method) for method in spec.classifiers]
        for classifier in classifiers:
            classifier.check_against(outcome)
        lists = {name: cohort.features(names) for name, names in spec.reference_sets.items()}
        recorded = {name: best_recorded_rows(cohort, features) for name, features in lists.items()}
        grid = k_grid(spec, n_rankable)
        check_size(spec, len(grid))
        return cls(
            spec=spec,
            cohort=cohort,
            scheme=make_scheme(cohort, spec),
            grid=grid,
            selectors=selectors,
            classifiers=classifiers,
            lists=lists,
            gappy_lists={name: rows for name, rows in recorded.items() if not rows.all()},
            measurements=Measurements.of(cohort, spec),
        )

    @cached_property
    def codings(self) -> Codings:
        return Codings(self.cohort)

    def bootstrap_weights(self, split: Split, name: str, cohort: Cohort, rows: Ints) -> Floats:
        """For one of a split's test sets. Each classifier's step asks for the same."""
        if (split.key, name) not in self._bootstraps:
            self._bootstraps[split.key, name] = bootstrap_weights(cohort, rows, self.spec.seed)
        return self._bootstraps[split.key, name]

    @property
    def scorer(self) -> Scorer:
        return SCORERS[self.cohort.outcome.kind]

    @property
    def references(self) -> list[str]:
        return [*self.lists, ALL_FEATURES]
