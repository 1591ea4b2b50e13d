"""A request to publish, and the document that it draws from an experiment's results."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, StrictBool, model_validator

from featpick.services.common.errors import ConflictError, InputError, suggestion
from featpick.services.results.document import Results
from featpick.services.results.lists import Evaluation, Performance, RankedFeature, Reference
from featpick.services.results.recommendation import Recommendation
from featpick.services.spec.base import Name, Section
from featpick.services.spec.dictionary import Meaning
from featpick.services.store.access.projects import ProjectName
from featpick.services.store.publishing.document import (
    DescribedFeature,
    Evidence,
    Origin,
    PublishedFeature,
    PublishedRanking,
)
from featpick.services.store.publishing.models import ModelNote
from featpick.services.store.publishing.withholding import without_cell_values

Reason = Annotated[str, Field(max_length=2000, pattern=r"\S")]


Readers = Annotated[
    list[Literal["*"] | ProjectName],
    Field(max_length=1000, description='The other projects that may read it; ["*"] for all.'),
]


class Actor(NamedTuple):
    """Who makes a change, and in which project."""

    id: str
    name: str
    project: str


class UnacknowledgedLeakError(ConflictError):
    def __init__(self, features: list[str]) -> None:
        super().__init__(
            f"Suspected of leaking the outcome: {', '.join(map(repr, features))}. If known before "
            "the outcome, list them under `acknowledge`; if not, exclude them and run again."
        )
        self.features = features


class Publication(Section):
    """Which evaluated set to publish. Whatever is left out is taken from the recommendation."""

    experiment: Name
    selector: Name | None = None
    classifier: Name | None = None
    k: Annotated[int, Field(ge=1)] | None = None
    reference: Name | None = Field(None, description="One of the spec's `reference_sets`.")
    reason: Reason
    acknowledge: list[str] | StrictBool = Field(
        [], description="The suspected leaks that are known before the outcome; true for all."
    )
    readers: Readers | None = Field(
        None, description="By default they stay as they are: at first, none."
    )

    @model_validator(mode="after")
    def _one_kind_of_set(self) -> Self:
        if self.reference and (self.selector or self.k):
            raise ValueError("a reference is published whole: leave out selector and k")
        return self


def draft(
    name: str,
    request: Publication,
    results: Results,
    meaning_of: Callable[[str], Meaning],
    prior_runs: int,
    publisher: Actor,
    has_model: bool = False,
) -> PublishedRanking:
    """The document to publish, not yet numbered.

    Args:
        name: The ranking's name.
        request: Which of the evaluated sets to publish.
        results: The experiment's.
        meaning_of: Gives a feature's dictionary entry.
        prior_runs: How many experiments had finished earlier on the same data.
        publisher: Who publishes it.
        has_model: Whether the experiment saved its recommendation's model.
    """
    arm = _reference(request, results) if request.reference else _evaluation(request, results)
    ranked = _features(arm, results)
    always = list(dict.fromkeys(results.spec.always_include))
    leaks = _acknowledged_leaks(request, results, [*always, *(row.feature for row in ranked)])
    described = {
        "spec": results.spec.model_dump(mode="json"),
        "spec_sha256": results.provenance.spec_sha256,
    }

    def about(feature: str) -> dict[str, Any]:
        definition = results.definitions.get(feature)
        meaning = definition.meaning if definition else meaning_of(feature)
        return dict(meaning, definition=definition)

    return PublishedRanking(
        name=name,
        version=0,
        target=results.spec.target,
        positive=follow_up.event
        if (follow_up := results.dataset.follow_up)
        else results.dataset.positive,
        selector=arm.selector if isinstance(arm, Evaluation) else None,
        reference=request.reference,
        classifier=arm.classifier,
        k=len(ranked),
        always_include=[DescribedFeature(feature=feature, **about(feature)) for feature in always],
        features=[PublishedFeature(**asdict(row), **about(row.feature)) for row in ranked],
        model=ModelNote.of(results, arm is results.recommendation, has_model),
        evidence=_evidence(arm, results, leaks),
        provenance=Origin(
            experiment=request.experiment,
            dataset_sha256=results.dataset.sha256,
            **without_cell_values(described),
            software=results.provenance.software,
            prior_runs=prior_runs,
            published_by_id=publisher.id,
            published_by=publisher.name,
            published_at=datetime.now(UTC),
            reason=request.reason,
        ),
    )


def require_among(kind: str, name: str, names: list[str]) -> str:
    """`name`, if the experiment has a selector, classifier or reference so called."""
    if name not in names:
        hint = suggestion(name, names) or f" It has: {', '.join(dict.fromkeys(names)) or 'none'}."
        raise InputError(f"The experiment has no {kind} {name!r}.{hint}")
    return name


def _classifier(request: Publication, results: Results) -> str:
    names = [method.title for method in results.spec.classifiers]
    usual = results.recommendation.classifier if results.recommendation else names[0]
    return require_among("classifier", request.classifier or usual, names)


def _reference(request: Publication, results: Results) -> Reference:
    lists = [
        reference for reference in results.references if reference.features and not reference.column
    ]
    name = require_among(
        "reference list", str(request.reference), [listed.name for listed in lists]
    )
    classifier = _classifier(request, results)
    return next(each for each in lists if (each.name, each.classifier) == (name, classifier))


def quoted(results: Results) -> list[Evaluation]:
    """Every evaluated set, with the recommendation in place of its own flattered point."""
    chosen = results.recommendation
    if chosen is None:
        return results.evaluations
    own = chosen.selector, chosen.classifier, chosen.k
    return [
        chosen if (arm.selector, arm.classifier, arm.k) == own else arm
        for arm in results.evaluations
    ]


def _evaluation(request: Publication, results: Results) -> Evaluation:
    recommended = results.recommendation
    if not recommended and not request.selector:
        raise _nothing_recommended(results)
    usual = recommended.selector if recommended else ""
    selector = require_among("selector", request.selector or usual, list(results.selectors))
    if not results.selectors[selector].publishable:
        raise InputError(
            f"{selector!r} ranks components, each of which needs every column measured, so it "
            "cannot be published. `pca_loadings` ranks the columns themselves."
        )
    wanted = selector, _classifier(request, results)
    by_k = {arm.k: arm for arm in quoted(results) if (arm.selector, arm.classifier) == wanted}
    k = request.k or (recommended.k if recommended else None)
    if k is None:
        raise _nothing_recommended(results)
    if k not in by_k:
        nearest = sorted(sorted(by_k, key=lambda other: abs(other - k))[:5])
        raise InputError(f"k = {k} was not evaluated for {selector!r}; the nearest are {nearest}.")
    return by_k[k]


def _nothing_recommended(results: Results) -> InputError:
    codes = ("nothing_within_limits", "nothing_to_recommend", "no_signal")
    why = "".join(f" {notice.message}" for notice in results.warnings if notice.code in codes)
    return InputError(
        f"The experiment recommends nothing.{why} To publish a set anyway, choose its `selector` "
        "and `k`, or a `reference`."
    )


def _features(arm: Performance, results: Results) -> list[RankedFeature]:
    if isinstance(arm, Evaluation):
        return results.rankings[arm.selector][: arm.k]
    assert isinstance(arm, Reference)
    listed = [name for name in arm.features or [] if name not in results.spec.always_include]
    return [
        RankedFeature(rank=rank, feature=name, score=None, selection_frequency=None)
        for rank, name in enumerate(dict.fromkeys(listed), 1)
    ]


def _acknowledged_leaks(request: Publication, results: Results, features: list[str]) -> list[str]:
    suspected = {notice.feature for notice in results.warnings if notice.code == "suspected_leak"}
    leaks = [feature for feature in features if feature in suspected]
    acknowledged = leaks if request.acknowledge is True else request.acknowledge or []
    if unacknowledged := [feature for feature in leaks if feature not in acknowledged]:
        raise UnacknowledgedLeakError(unacknowledged)
    return leaks


def _evidence(arm: Performance, results: Results, acknowledged: list[str]) -> Evidence:
    selected = arm if isinstance(arm, Evaluation) else None
    selector = results.selectors[selected.selector] if selected else None
    methods = selected and selected.selector, arm.classifier
    best = results.recommendation
    return Evidence(
        status="externally_validated" if arm.external else "internally_validated",
        primary_metric=results.primary_metric,
        basis=arm.basis,
        metrics=arm.metrics,
        external=arm.external,
        recommended=arm is best,
        recommended_k=best.k if best else None,
        contrasts=arm.contrasts if isinstance(arm, Recommendation) else [],
        selection_biased=arm.basis == "one_of_many",
        stability=selected.stability if selected else None,
        score_type=selector.score_type if selector else None,
        frequency_k=selector.frequency_k if selector else None,
        inputs_required=arm.inputs_required,
        measurements=arm.measurements,
        cost=arm.cost,
        comparison=next(
            (each for each in results.comparisons if (each.selector, each.classifier) == methods),
            None,
        ),
        references=[
            each for each in results.references if each.column or each.classifier == arm.classifier
        ],
        dataset=results.dataset,
        validation=results.validation,
        warnings=results.warnings,
        acknowledged=acknowledged,
        approximations=results.approximations,
    )
