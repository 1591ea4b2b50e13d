"""Add to the results what is particular to events: definitions, measurements and moments."""

from collections.abc import Sequence
from itertools import chain

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.common.small_counts import is_small
from featpick.services.results.document import Moment, Results
from featpick.services.results.events import Definition, Measurement
from featpick.services.spec.events import PredictAt


def with_events(results: Results, cohort: Cohort) -> Results:
    """Only the features that the results already name are defined: a rare code is a patient's."""
    spec, schema = results.spec, cohort.schema
    if not (schema and schema.events and spec.events):
        return results
    named = {ranked.feature for ranking in results.rankings.values() for ranked in ranking}
    named.update(spec.always_include, *spec.reference_sets.values())
    definitions = {
        feature.name: _definition(feature, schema.events.predict_at)
        for feature in schema.features
        if feature.event and feature.name in named
    }
    origins = {name: each.measurement for name, each in definitions.items()}
    origins |= {name: title for title, panel in spec.panels.items() for name in panel.features}
    yields: dict[str, list[str]] = {}
    if chosen := results.recommendation:
        for name in chain(chosen.features, chosen.always_include):
            yields.setdefault(origins.get(name, name), []).append(name)
    labels = {n: d.label for n, d in definitions.items() if not d.label.startswith(d.measurement)}
    return results.model_copy(
        update={
            "definitions": definitions,
            "measurements": [Measurement(name=name, features=own) for name, own in yields.items()],
            "captions": labels | results.captions,
        }
    )


def with_moments(results: Results, earlier: Sequence[Results]) -> Results:
    """`results` are of the latest moment, and `earlier` of the others, in order."""
    if not (earlier and results.spec.predict_at):
        return results
    pairs = zip(results.spec.predict_at.moments(), [*earlier, results], strict=True)
    sizes = [each.dataset.rows for each in (*earlier, results)]
    return results.model_copy(update={"moments": [_moment(*pair, sizes) for pair in pairs]})


def _moment(at: PredictAt, results: Results, sizes: list[int]) -> Moment:
    rows = results.dataset.rows
    assessed = results.recommendation or results.rejected
    return Moment(
        predict_at=at,
        rows=None if any(is_small(rows - other) for other in sizes) else rows,
        measurements=results.measurements,
        basis=assessed.basis if assessed else None,
        metrics=assessed.metrics if assessed else {},
        external=assessed.external if assessed else None,
    )


def _definition(feature: FeatureDefinition, predict_at: PredictAt) -> Definition:
    event = feature.event
    assert event
    return Definition(
        measurement=event.measurement,
        label=event.label,
        table=event.table,
        item=event.series.item,
        prefix=event.series.prefix,
        result=event.series.result,
        item_unit=event.unit,
        summary=event.summary,
        at_most=1 if feature.type == "code" else None,
        window=event.window,
        predict_at=predict_at,
        unit=feature.unit,
        codings=list(event.codings),
    )
