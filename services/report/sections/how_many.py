"""The score against the number of features, and the smallest number that is enough."""

from collections import defaultdict
from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.wording import ONE_OF_MANY, reference_title
from featpick.services.results.document import Results
from featpick.services.results.lists import Comparison, Evaluation


def blocks(results: Results) -> Iterator[Block]:
    sizes = lookups.sizes(results)
    if len(sizes) > 1:
        yield Text(
            "Each selector puts the features in order. A line shows how well its first few "
            "predict, on patients that it had not seen; where the line flattens, more features "
            "add little. Shading is each line's 95% interval."
        )
        yield Charts(_curves(results), flattery_note(results))
    else:
        yield Text(f"Only lists of {sizes[0]:,} were tried, so a shorter one may do as well.")
        yield _score_grid(results)
    if any(_publishable(results, comparison) for comparison in results.comparisons):
        yield _smallest(results)


def flattery_note(results: Results) -> str:
    """For a chart of tried lists on which the recommendation is ringed."""
    chosen = results.recommendation
    if chosen is None or chosen.basis == "one_of_many":
        return ONE_OF_MANY
    return f"{ONE_OF_MANY} The ring is that score, so it need not lie on a line."


def score_axis_label(results: Results) -> str:
    return f"{lookups.primary(results).title} of each list tried"


def size_axis(results: Results) -> Axis:
    sizes = lookups.sizes(results)
    return Axis("Number of features", (sizes[0] * 0.94, sizes[-1] * 1.04), "count")


def _curves(results: Results) -> list[LineChart]:
    sweeps: dict[tuple[str, str], list[Evaluation]] = defaultdict(list)
    for arm in sorted(results.evaluations, key=lambda arm: arm.k):
        sweeps[arm.classifier, arm.selector].append(arm)
    labels = {name: lookups.selector_label(results, name) for name in lookups.selectors(results)}
    panels = {
        classifier: [
            *(
                _sweep(results, label, sweeps[classifier, selector], look)
                for look, (selector, label) in enumerate(labels.items())
            ),
            *_guides(results, classifier),
        ]
        for classifier in lookups.classifiers(results)
    }
    heights = [y for panel in panels.values() for series in panel for _, y in series.points]
    heights += [end for panel in panels.values() for ends in panel[0].band for end in ends]
    y = Axis(score_axis_label(results), (min(heights) - 0.01, max(heights) + 0.005))
    title = lookups.primary(results).title
    return [
        LineChart(f"{title} with the {classifier} classifier", "", size_axis(results), y, series)
        for classifier, series in panels.items()
    ]


def _sweep(results: Results, label: str, sweep: list[Evaluation], look: int) -> Series:
    points, band = [], []
    for arm in sweep:
        own = lookups.score(results, arm.metrics)
        if own.mean is not None:
            points.append((arm.k, own.mean))
            band.append((own.low or own.mean, own.high or own.mean))
    return Series(label, points, look=look, band=band)


def _guides(results: Results, classifier: str) -> Iterator[Series]:
    sizes = lookups.sizes(results)
    for look, reference in enumerate(reversed(lookups.references_with(results, classifier))):
        if (own := lookups.score(results, reference.metrics).mean) is not None:
            level = [(sizes[0], own), (sizes[-1], own)]
            yield Series(reference_title(results, reference.name), level, "guide", look)
    chosen = results.recommendation
    if (
        chosen
        and chosen.classifier == classifier
        and (own := lookups.score(results, chosen.metrics).mean)
    ):
        yield Series(lookups.assessment_title(results), [(chosen.k, own)], "mark")


def _score_grid(results: Results) -> Table:
    scores = {
        (arm.selector, arm.classifier): lookups.score(results, arm.metrics)
        for arm in results.evaluations
    }
    classifiers = lookups.classifiers(results)
    rows: list[list[Cell | str]] = [
        [
            lookups.selector_label(results, name),
            *(cells.estimate(scores[name, c]) for c in classifiers),
        ]
        for name in lookups.selectors(results)
    ]
    title = f"{lookups.primary(results).title} of each selector and classifier"
    return Table(title, ["Selector", *classifiers], rows, ONE_OF_MANY)


def _publishable(results: Results, comparison: Comparison) -> bool:
    return results.selectors[comparison.selector].publishable


def _chosen(results: Results, comparison: Comparison) -> bool:
    lead = results.recommendation
    pair = comparison.selector, comparison.classifier
    return lead is not None and (lead.selector, lead.classifier) == pair


def _smallest(results: Results) -> Table:
    lists = list(results.spec.reference_sets)
    margin = results.spec.recommend.margin
    questions = [*(f"To beat {name}" for name in lists), f"To come within {margin:g} of all"]
    swept = len(lookups.sizes(results)) > 1
    header = ["Selector", "Classifier", *(["Curve area"] if swept else [])]
    for question in questions:
        header += [question, f"{question} (exploratory)"]
    header += [f"Gain needed over {name}" for name in lists]
    ordered = sorted(results.comparisons, key=lambda c: (not _chosen(results, c), -c.curve_area))
    notes = ["Curve area is the average height of a selector's line."] if swept else []
    notes.append(
        "The main columns allow for the many lists that were tried, since one of many will look "
        "good by luck. An exploratory column answers the same question without that allowance: a "
        "lead to follow up, not a finding. \N{LEFT DOUBLE QUOTATION MARK}Not shown"
        "\N{RIGHT DOUBLE QUOTATION MARK} means that these data cannot tell, not that the lists are "
        "equal."
    )
    if lists:
        title = lookups.primary(results).title
        notes.append(f"Gain needed is the least rise in {title} that would have counted.")
    return Table(
        "The fewest features that are enough",
        header,
        [_smallest_row(results, comparison, lists) for comparison in ordered],
        " ".join(notes),
        limit=30 if swept else 10,
    )


def _smallest_row(results: Results, comparison: Comparison, lists: list[str]) -> list[Cell | str]:
    row: list[Cell | str] = [
        cells.name(
            lookups.selector_label(results, comparison.selector), _chosen(results, comparison)
        ),
        comparison.classifier,
    ]
    if len(lookups.sizes(results)) > 1:
        row.append(cells.score(comparison.curve_area))
    rough = comparison.exploratory
    answers = [
        *((comparison.smallest_k_beating.get(n), rough.smallest_k_beating.get(n)) for n in lists),
        (comparison.smallest_k_near_all, rough.smallest_k_near_all),
    ]
    unanswered = "not shown" if _publishable(results, comparison) else "needs all"
    for adjusted, exploratory in answers:
        row += [_size(adjusted, "strong", unanswered), _size(exploratory, "muted", unanswered)]
    return row + [cells.score(comparison.gain_needed.get(name)) for name in lists]


def _size(k: int | None, style: str, unanswered: str) -> Cell:
    if k is None:
        return Cell(unanswered, unanswered, "number muted")
    return Cell(f"{k:,}", k, f"number {style}")
