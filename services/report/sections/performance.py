"""The recommendation beside the references: every metric, the curves, subgroups, external data."""

from collections.abc import Iterator, Sequence

from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.metrics.catalogue import METRICS
from featpick.services.report import arms, cells
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, DotChart
from featpick.services.report.measures import (
    METRIC_TITLES,
    STUDY_TITLES,
    metric_meanings,
    study_cells,
)
from featpick.services.report.sections.curves import curve_charts, model_title
from featpick.services.report.wording import counted, listed, percent, reference_in_words
from featpick.services.results.document import Metrics, NestedValidation, Results
from featpick.services.spec.fields import ALL_FEATURES

_MOST_SUBGROUPS = 24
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
    models = arms.contenders(results)
    yield _measures(
        results,
        "Every measure, on patients that the models had not seen",
        [(title, model.metrics) for title, model in models],
        f"All use the {models[0][1].classifier} classifier. {_threshold(results)}",
    )
    chosen = results.recommendation
    if chosen and chosen.by_class:
        yield _by_class(results.spec.target, chosen.by_class)
    if charts := curve_charts(results):
        yield Charts(charts, _curves_note(results))
    yield Charts([_intervals(results)], beside=_subgroups(results) if results.subgroups else None)
    if chosen and chosen.nested:
        yield _nested(chosen.nested)
    if external := results.validation.external:
        yield Text(
            f"The final models were tested once on {counted(external.rows, 'row')} from another "
            "dataset, which played no part in fitting them or in choosing among them.",
            "On external data",
        )
        scored = [(title, model.external) for title, model in models if model.external]
        yield _measures(results, "Every measure, on the external data", scored)
    yield _all_features(results)


def _by_class(target: str, by_class: dict[str, Metrics]) -> Table:
    rows: list[list[Cell | str]] = [
        [name, *(_class_cell(metrics, metric) for metric in _CLASS_METRICS)]
        for name, metrics in by_class.items()
    ]
    header = [target, *(METRIC_TITLES[metric] for metric in _CLASS_METRICS)]
    title = "The recommended list, for each class against the rest"
    return Table(title, header, rows, cells.WITHHELD_NOTE)


def _class_cell(metrics: Metrics, metric: str) -> Cell:
    """Every class has cases, so one without a sensitivity has had its rates withheld."""
    if METRICS[metric].counts_rows and arms.metric(metrics, "sensitivity").mean is None:
        return cells.WITHHELD
    return cells.estimate(arms.metric(metrics, metric))


def _intervals(results: Results) -> DotChart:
    models = arms.contenders(results)
    rows = [(title, arms.metric(m.metrics), arms.metric(m.external)) for title, m in models]
    if results.recommendation and (nested := results.recommendation.nested):
        rows.insert(1, ("Recommended, nested", nested.roc_auc, arms.UNDEFINED))
    rows += [
        (f"{group.column}: {group.level}", group.roc_auc, arms.UNDEFINED)
        for group in results.subgroups
        if group.roc_auc
    ][:_MOST_SUBGROUPS]
    labels, internal, external = map(list, zip(*rows, strict=True))
    series = {"This cohort": internal} | ({"External": external} if models[0][1].external else {})
    ends = [end for dot in (*internal, *external) for end in (dot.low, dot.high) if end is not None]
    axis = Axis("AUC", (min(ends, default=0.5) - 0.02, min(max(ends, default=1) + 0.02, 1)))
    note = (
        "Lists are compared on the same patients, so one can beat another whose interval it "
        "overlaps."
    )
    if results.subgroups:
        note += " Subgroups are scored with the recommended list."
    return DotChart("AUC with its 95% interval", note, axis, labels, series, None)


def _nested(nested: NestedValidation) -> Table:
    rows: list[list[Cell | str]] = [["AUC", cells.estimate(nested.roc_auc)]]
    rows += [
        [f"Gain over {reference_in_words(name)}", cells.estimate(difference)]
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
    if results.dataset.positive is None:
        model = model_title(results, results.curves[0])
        note += f" Each colour sets one class against the rest, for one model: {model}."
    return note


def _threshold(results: Results) -> str:
    if results.dataset.positive is None:
        return "The most probable class is called, and measures are averaged over the classes."
    chosen = results.recommendation
    if chosen is None or chosen.threshold is None:
        return ""
    return f"The final model flags a patient at a predicted risk of {percent(chosen.threshold)}."


def _measures(
    results: Results, title: str, models: Sequence[tuple[str, Metrics]], note: str = ""
) -> Table:
    rows = [
        [
            cells.name(METRIC_TITLES[name], detail=meaning),
            *(cells.estimate(arms.metric(metrics, name)) for _, metrics in models),
        ]
        for name, meaning in metric_meanings(results).items()
        if name == "roc_auc" or any(arms.metric(m, name).mean is not None for _, m in models)
    ]
    return Table(title, ["Measure", *(name for name, _ in models)], rows, note)


def _subgroups(results: Results) -> Table:
    aucs = [cells.estimate(group.roc_auc or arms.UNDEFINED) for group in results.subgroups]
    rows: list[list[Cell | str]] = [
        [group.column, group.level, cells.patients(group.rows), cells.patients(group.events), auc]
        for group, auc in zip(results.subgroups, aucs, strict=True)
    ]
    events = "In the rarest class" if results.dataset.positive is None else "With the outcome"
    return Table(
        "The recommended list in each subgroup",
        ("Column", "Subgroup", "Rows", events, "AUC"),
        rows,
        f"A small subgroup has a wide interval. {cells.WITHHELD_NOTE}",
    )


def _all_features(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [each.classifier, *study_cells(each.metrics)]
        for each in results.references
        if each.name == ALL_FEATURES
    ]
    return Table("With all features", ["Classifier", *STUDY_TITLES], rows)
