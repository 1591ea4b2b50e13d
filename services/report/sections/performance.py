"""The recommendation beside the references: every metric, the differences and the curves."""

from collections.abc import Iterator, Sequence

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.metrics.catalogue import METRICS, OF_OUTCOME
from featpick.services.report import cells, lookups, measures
from featpick.services.report.answer import basis
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, DotChart
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.sections import closeness, over_time
from featpick.services.report.sections.curves import curve_charts, model_title
from featpick.services.report.wording import (
    counted,
    listed,
    percent,
    reference_in_words,
    reference_title,
)
from featpick.services.results.document import Results
from featpick.services.results.estimates import Metrics
from featpick.services.results.recommendation import Contrast, NestedValidation, PairedDifference
from featpick.services.spec.fields import ALL_FEATURES

_CLASS_METRICS = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "calibration_slope",
    "calibration_intercept",
)


def blocks(results: Results) -> Iterator[Block]:
    models, chosen = lookups.contenders(results), results.recommendation
    if assessed := lookups.assessment(results):
        yield Text(basis(results, assessed))
    note = f"The lists use the {lookups.main_classifier(results)} classifier."
    if results.spec.existing_scores:
        note += " An existing score is judged as it stands, on the rows that have it."
    yield _measures(
        results,
        "Every measure, on patients that the models had not seen",
        [(title, model.metrics) for title, model in models],
        f"{note} {words_for(results).measures_note()}",
    )
    if chosen and chosen.contrasts:
        yield _differences(results, chosen.contrasts)
    if chosen and chosen.by_class:
        yield _by_class(results.spec.target, chosen.by_class)
    yield from over_time.blocks(results)
    yield from closeness.blocks(results)
    if charts := curve_charts(results):
        yield Charts(charts, _curves_note(results))
    yield Charts([_intervals(results)])
    if chosen and chosen.nested and chosen.basis == "one_of_many":
        yield _nested(results, chosen.nested)
    if external := results.validation.external:
        yield Text(
            f"The final models were tested once on {counted(external.rows, 'row')} from another "
            "dataset, which played no part in fitting them or in choosing among them.",
            "On external data",
        )
        scored = [(title, model.external) for title, model in models if model.external]
        yield _measures(results, "Every measure, on the external data", scored)
    yield _all_features(results)


def _differences(results: Results, contrasts: list[Contrast]) -> Table:
    metric, rows = lookups.primary(results).title, []
    for contrast in contrasts:
        tests = {"This cohort": contrast, "External": contrast.external}
        rows += cells.under(
            cells.name(reference_title(results, contrast.reference)),
            [[where, *_difference_cells(paired)] for where, paired in tests.items() if paired],
        )
    header = ["Against", "Tested in", "Rows compared", f"Our {metric} there", f"Gain in {metric}"]
    header += ["Gain without missing flags", "Gain in net benefit", "Confirmed"]
    note = (
        "Both are scored on the same rows: those that have the score, or where the list is best "
        "recorded. To beat a list or a score, the gain must also hold without the missing flags."
    )
    if benefit := next((each.net_benefit for each in contrasts if each.net_benefit), None):
        note += (
            " Net benefit is the cases found for each patient, less the false alarms weighed for "
            f"acting from a risk of {percent(benefit.threshold)}."
        )
    if results.schema_version == 1:  # it holds the difference alone
        header, rows = [header[0], header[4]], [[row[0], row[4]] for row in rows]
        note = ""
    elif not benefit:
        header, rows = [*header[:-2], header[-1]], [[*row[:-2], row[-1]] for row in rows]
    return Table(f"{lookups.assessment_title(results)}, against each reference", header, rows, note)


def _difference_cells(paired: PairedDifference) -> list[Cell | str]:
    benefit = paired.net_benefit.gain if paired.net_benefit else None
    estimates = (paired.recommended, paired.difference, paired.without_missing_flags, benefit)
    return [
        cells.patients(paired.rows) if paired.recommended else cells.score(None),
        *(cells.estimate(each or lookups.UNDEFINED) for each in estimates),
        "Yes" if paired.confirmed else "No",
    ]


def _by_class(target: str, by_class: dict[str, Metrics]) -> Table:
    rows: list[list[Cell | str]] = [
        [name, *(_class_cell(metrics, metric) for metric in _CLASS_METRICS)]
        for name, metrics in by_class.items()
    ]
    header = [target, *measures.titles(_CLASS_METRICS)]
    title = "The recommended list, for each class against the rest"
    return Table(title, header, rows, cells.WITHHELD_NOTE)


def _class_cell(metrics: Metrics, metric: str) -> Cell:
    """Every class has cases, so one without a sensitivity has had its rates withheld."""
    if METRICS[metric].counts_rows and lookups.metric(metrics, "sensitivity").mean is None:
        return cells.WITHHELD
    return cells.estimate(lookups.metric(metrics, metric))


def _intervals(results: Results) -> DotChart:
    models, metric = lookups.contenders(results), lookups.primary(results)
    series = {"This cohort": [lookups.score(results, model.metrics) for _, model in models]}
    if results.validation.external:
        series["External"] = [lookups.score(results, model.external) for _, model in models]
    dots = [dot for own in series.values() for dot in own]
    ends = [end for dot in dots for end in (dot.low, dot.mean, dot.high) if end is not None]
    limits = (min(ends) - 0.02, min(max(ends) + 0.02, metric.bounds[1])) if ends else None
    return DotChart(
        f"{metric.title} with its 95% interval",
        "Lists are compared on the same patients, so one can beat another whose interval it "
        "overlaps.",
        Axis(metric.title, limits),
        [title for title, _ in models],
        series,
        None,
    )


def _nested(results: Results, nested: NestedValidation) -> Table:
    """Version 1 kept these beside a flattered score."""
    rows: list[list[Cell | str]] = [[lookups.primary(results).title, cells.estimate(nested.score)]]
    rows += [
        [f"Gain over {reference_in_words(results, name)}", cells.estimate(difference)]
        for name, difference in nested.differences.items()
    ]
    sizes = listed([f"{k:,}" for k in sorted(set(nested.sizes))])
    return Table(
        "With the pick itself cross-validated",
        ("Measure", "Nested"),
        rows,
        "The whole recommendation was made again without each set of test patients, so nothing "
        f"flatters these figures. The numbers of features picked were {sizes}.",
    )


def _curves_note(results: Results) -> str:
    note = f"No step of a curve rests on fewer than {SMALLEST_REPORTED_COUNT} patients, so few "
    note += "patients make for a coarse one."
    if not words_for(results).has_one_risk():
        model = model_title(results, results.curves[0])
        note += f" Each colour sets one class against the rest, for one model: {model}."
    return note


def _measures(
    results: Results, title: str, models: Sequence[tuple[str, Metrics]], note: str = ""
) -> Table:
    rows = [
        [
            measures.heading(results, name),
            *(cells.estimate(lookups.metric(metrics, name)) for _, metrics in models),
        ]
        for name in (metric.name for metric in OF_OUTCOME[results.outcome])
        if name == results.primary_metric
        or any(lookups.metric(m, name).mean is not None for _, m in models)
    ]
    return Table(title, ["Measure", *(name for name, _ in models)], rows, note)


def _all_features(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [each.classifier, *measures.row(each.metrics, words_for(results).main_metrics)]
        for each in results.references
        if each.name == ALL_FEATURES
    ]
    return Table(
        "With all features",
        ["Classifier", *measures.titles(words_for(results).main_metrics)],
        rows,
    )
