"""Every selector and classifier with the same number of features."""

from collections.abc import Iterator, Sequence

from featpick.services.report import cells, lookups, measures
from featpick.services.report.blocks import Block, Charts, Table
from featpick.services.report.cells import Cell
from featpick.services.report.charts import BarChart
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import ONE_OF_MANY, counted, reference_title
from featpick.services.results.document import Results
from featpick.services.results.lists import Evaluation, Performance

_CUSTOMARY_SIZE = 20


def blocks(results: Results) -> Iterator[Block]:
    k = _common_size(results)
    peers = [arm for arm in results.evaluations if arm.k == k]
    yield _metrics_table(results, peers, k)
    is_swept = results.validation.scheme == "folds" and len(lookups.sizes(results)) > 1
    if not is_swept and "accuracy" in peers[0].metrics:
        yield Charts(
            [_accuracy_bars(results, peers, name, k) for name in lookups.classifiers(results)],
            "A training bar well beyond its test bar is a model that learned its patients by "
            "heart. Accuracy flatters a model when one class is common, so judge it against "
            f"always calling that class. {ONE_OF_MANY}",
        )


def _common_size(results: Results) -> int:
    """As many as the clinicians chose, if that was tried; else twenty; else as recommended."""
    theirs = [len(features) for features in results.spec.reference_sets.values()]
    sizes = lookups.sizes(results)
    ours = len(lookups.recommended_features(results))
    return next(k for k in (*theirs, _CUSTOMARY_SIZE, ours, sizes[-1]) if k in sizes)


def _metrics_table(results: Results, peers: list[Evaluation], k: int) -> Table:
    rows, names = [], words_for(results).main_metrics
    for classifier in lookups.classifiers(results):
        ranked = sorted(
            (arm for arm in peers if arm.classifier == classifier),
            key=lambda arm: -(lookups.score(results, arm.metrics).mean or 0),
        )
        rows += [
            _row(cells.name(lookups.selector_label(results, arm.selector)), arm, names)
            for arm in ranked
        ]
        for reference in (each for each in results.references if each.classifier == classifier):
            title = reference_title(results, reference.name)
            rows.append(_row(Cell(title, title, "strong"), reference, names))
    header = ["List", "Classifier", "Features needed", *measures.titles(names)]
    return Table(f"Each selector's top {k:,} against the references", header, rows, ONE_OF_MANY)


def _row(title: Cell, model: Performance, names: Sequence[str]) -> list[Cell | str]:
    metrics = measures.row(model.metrics, names)
    return [title, model.classifier, cells.amount(model.inputs_required), *metrics]


def _accuracy_bars(results: Results, peers: list[Evaluation], classifier: str, k: int) -> BarChart:
    shown = [arm for arm in peers if arm.classifier == classifier]
    commonest = max(rows or 0 for rows in results.dataset.classes.values()) / results.dataset.rows
    return BarChart(
        f"Accuracy of {classifier}, {counted(k, 'feature')}",
        "",
        "Accuracy",
        [arm.selector for arm in shown],
        {
            title: [lookups.metric(arm.metrics, name).mean or 0 for arm in shown]
            for title, name in (("Training", "train_accuracy"), ("Test", "accuracy"))
        },
        ("Commonest class", commonest) if commonest else None,
    )
