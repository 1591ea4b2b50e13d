"""The `score_card` classifier."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field, FiniteFloat

from featpick.services.columns.name_matching import Names
from featpick.services.common.errors import InputError
from featpick.services.fitting.shrinkage import training_loss
from featpick.services.models.additive import Additive
from featpick.services.models.base import Classifier, Models
from featpick.services.models.inputs import screened_columns, screening_note
from featpick.services.models.outputs import row_weights, stacked
from featpick.services.models.predictors.points import SumOfPoints
from featpick.services.models.predictors.terms import SumOfTerms
from featpick.services.models.score_card.cells import cells_for, inputs_of
from featpick.services.models.score_card.fitting import Item, Likelihood, fit_card
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.linear.design import Design
from featpick.services.numerics.linear.prefixes import fit_anchor
from featpick.services.numerics.linear.problem import Problem
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.preparation.rows import Kind, Rows, Training

T = TypeVar("T")
_SIGNS = {"increasing": 1, "decreasing": -1, None: 0}


class ScoreCard(Classifier):
    title = "a points score"
    meaning = "Whole-number points for a few bands of each feature, to add up at the bedside"
    citation = (
        "Sullivan LM, Massaro JM, D'Agostino RB. Presentation of multivariate data for clinical "
        "use: the Framingham Study risk score functions. Stat Med 2004;23:1631-1660."
    )
    outcomes = frozenset({"classes", "survival"})
    preference = 0  # whoever lists it wants a card, unless another model is clearly better
    sees_missingness: ClassVar[bool] = True

    max_bands: Annotated[int, Field(ge=2, le=16)] = Field(
        default=5, description="The most bands of a feature, besides that for a gap."
    )
    max_points: Annotated[int, Field(ge=1, le=100)] = Field(
        default=10, description="The strongest feature's points. Each feature's lowest band has 0."
    )
    directions: dict[str, Literal["increasing", "decreasing"]] = Field(
        default_factory=dict, description="Points may only rise, or only fall, with these numbers."
    )
    cuts: dict[str, Annotated[tuple[FiniteFloat, ...], Field(min_length=1, max_length=15)]] = Field(
        default_factory=dict,
        description="These features' cut points. A value on a cut is in the band above it.",
    )
    missing_flags: bool = Field(
        default=True, description="Whether a gap that 11 rows have may get points of its own."
    )

    def check_against(self, outcome: Outcome) -> None:
        if len(outcome.sizes) > 2:
            raise InputError(
                "spec.classifiers.score_card: a card needs two classes. Merge some with `classes`."
            )

    def settings(self, training: Training, device: str) -> dict[str, Floats]:
        """Only here are all the features present, so the options' names are checked here."""
        layout = training.layout
        known = Names(layout.names, "there is no feature")
        for option, named in (("directions", self.directions), ("cuts", self.cuts)):
            for name in named:
                where = f"classifiers.score_card.{option}"
                if layout.kinds[layout.names.index(known.require(name, where))] == Kind.CATEGORICAL:
                    raise InputError(f"spec.{where}: {name!r} is a category, which has no order.")
        return self._additive.settings(training, device)

    def fit(self, training: Training, order: Ints, sizes: Ints, device: str) -> Models:
        cards = [self._card(training, order[:size], device) for size in sizes]
        features = np.unique([term.feature for card in cards for term in card.terms]).astype(int)
        renumbered = [_renumbered(card, features) for card in cards]

        def score(rows: Rows) -> Floats:
            inputs = inputs_of(rows, features)
            return stacked([card.scores(inputs) for card in renumbered])

        return Models(
            score=score,
            predictor=lambda: cards[-1],
            approximations=screening_note("score_card", training, order, sizes),
        )

    @property
    def _additive(self) -> Additive:
        return Additive(missing_flags=self.missing_flags, pairs=False)

    def _card(self, training: Training, features: Ints, device: str) -> SumOfPoints:
        kept = training.layout.owners[screened_columns(training, features)]
        features = features[np.isin(features, kept)]
        smooth = self._additive.fit(
            training, features, np.array([len(features)]), device
        ).predictor()
        assert isinstance(smooth, SumOfTerms)
        directions, fixed = _by_feature(self.directions, training), _by_feature(self.cuts, training)
        items = []
        for term in smooth.terms:
            feature = term.feature
            cuts = tuple(sorted(set(fixed[feature]))) if feature in fixed else None
            own = term.model_copy(update={"feature": 0})
            items.append(
                Item(
                    feature=feature,
                    cells=cells_for(training, feature, cuts, self.missing_flags),
                    smooth=own.values(inputs_of(training, np.array([feature])))[0],
                    direction=_SIGNS[directions.get(feature)],
                    has_fixed_cuts=cuts is not None,
                )
            )
        total = smooth.intercept[0] + np.sum([item.smooth for item in items], axis=0)
        likelihood, limits = _likelihood(training, total), (self.max_bands, self.max_points)
        card = fit_card(items, smooth.intercept[0], likelihood, *limits)
        return card if len(smooth.intercept) == 1 else _with_competing(card, training)


def _likelihood(training: Training, scores: Floats) -> Likelihood:
    """For a time to an event, the baseline hazard is held at that of the additive `scores`."""
    outcome, weights = training.outcome.for_ranking(), row_weights(training)
    if isinstance(outcome, Classes):
        return Likelihood(outcome.labels, weights)
    events, exposures = outcome.loss(None, "cpu").by_row(scores[None, None])
    assert exposures is not None
    return Likelihood(events[0], weights, exposures[0, 0])


def _with_competing(card: SumOfPoints, training: Training) -> SumOfPoints:
    """A Cox regression of the competing events on the total, so that each total's risk is right."""
    features = np.array(sorted(card.features()))
    totals = _renumbered(card, features).totals(inputs_of(training, features))[0]
    spread = float(totals.std()) or 1.0

    def fill(rows: slice, out: Floats) -> None:
        out[0] = (totals[rows] - totals.mean()) / spread

    design = Design.build(len(totals), np.zeros(1, bool), fill, None, "cpu")
    penalties = np.append(0.0, np.ones(design.width - 1))
    fitted = fit_anchor(Problem(design, training_loss(training, "cpu"), penalties))
    return card.model_copy(
        update={"competing_per_point": float(fitted.coefficients[1, 1]) / spread}
    )


def _by_feature(options: Mapping[str, T], training: Training) -> dict[int, T]:
    """Without the names of features that this fold does not hold."""
    names = training.layout.names
    known = Names(names if options else ())
    return {names.index(own): each for name, each in options.items() if (own := known.find(name))}


def _renumbered(card: SumOfPoints, features: Ints) -> SumOfPoints:
    """The card for inputs that hold only these ascending `features`."""
    terms = tuple(
        term.model_copy(update={"feature": int(features.searchsorted(term.feature))})
        for term in card.terms
    )
    return SumOfPoints.model_validate(card.model_dump(exclude={"terms"}) | {"terms": terms})
