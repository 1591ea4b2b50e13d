"""The selectors side by side: their lists, overlap, stability and scores at one size."""

import math
from collections.abc import Iterator

from featpick.services.report import cells, lookups
from featpick.services.report.blocks import Block, Charts, Table
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, LineChart, Series
from featpick.services.report.sections import same_size
from featpick.services.report.sections.how_many import size_axis
from featpick.services.results.document import Results

_USUAL_DEPTH, _DEEPEST = 10, 25
_SELECTORS_ACROSS = 6


def blocks(results: Results) -> Iterator[Block]:
    sizes = lookups.sizes(results)
    depth = min(sizes[0], _DEEPEST) if len(sizes) == 1 else _USUAL_DEPTH
    tops = {
        selector: lookups.split_ranking(results, selector)[0][:depth]
        for selector in lookups.selectors(results)
        if results.selectors[selector].publishable
    }
    yield from _top_lists(results, tops)
    stability = _stability(results) if len(sizes) > 1 else None
    overlap = _overlap(tops) if len(tops) > 1 else None
    if stability and len(tops) <= _SELECTORS_ACROSS + 2:
        yield Charts([stability], beside=overlap)
    else:
        yield from filter(None, (overlap, stability and Charts([stability])))
    yield from same_size.blocks(results)
    if results.itemsets:
        yield _itemsets(results)


def _top_lists(results: Results, tops: dict[str, list[str]]) -> Iterator[Table]:
    if not tops:
        return
    recommended = set(lookups.recommended_features(results))
    depth = max(map(len, tops.values()))
    names = list(tops)
    across = math.ceil(len(names) / math.ceil(len(names) / _SELECTORS_ACROSS))
    for start in range(0, len(names), across):
        shown = names[start : start + across]
        columns = [tops[name] + [""] * (depth - len(tops[name])) for name in shown]
        yield Table(
            f"Each selector's top {depth}" + (", continued" if start else ""),
            ["Rank", *shown],
            [
                [cells.amount(rank), *(cells.name(name, name in recommended) for name in row)]
                for rank, row in enumerate(zip(*columns, strict=True), 1)
            ],
            "" if start else "Recommended features are marked. features.csv has the full rankings.",
        )


def _overlap(tops: dict[str, list[str]]) -> Table:
    depth = max(map(len, tops.values()))
    rows: list[list[Cell | str]] = []
    for number, (name, top) in enumerate(tops.items(), 1):
        shared = [len(set(top) & set(other)) for other in tops.values()]
        shades = [Cell(str(count), count, "shade", fill=count / depth) for count in shared]
        rows.append([f"({number}) {name}", *shades])
    return Table(
        f"Features shared by two selectors' top {depth}",
        ["Selector", *(f"({number})" for number in range(1, len(tops) + 1))],
        rows,
        "Little overlap is no fault: features with the same news can stand in for each other.",
    )


def _stability(results: Results) -> LineChart | None:
    classifier = lookups.main_classifier(results)
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in lookups.selectors(results)}
    for arm in results.evaluations:
        if arm.classifier == classifier and arm.stability is not None:
            points[arm.selector].append((arm.k, arm.stability))
    if not any(points.values()):
        return None
    lowest = min(stability for line in points.values() for _, stability in line)
    return LineChart(
        "Stability of the lists",
        "Would other patients give the same list? At 1 the list is the same every time; at 0 it is "
        "no steadier than a random draw. Folds share most of their patients, which flatters this.",
        size_axis(results),
        Axis("Stability", (min(0, lowest) - 0.02, 1.03)),
        [
            Series(lookups.selector_label(results, selector), sorted(line), look=look)
            for look, (selector, line) in enumerate(points.items())
        ],
    )


def _itemsets(results: Results) -> Table:
    rows: list[list[Cell | str]] = [
        [" + ".join(itemset.items), cells.amount(len(itemset.items)), cells.meter(itemset.support)]
        for itemset in sorted(results.itemsets, key=lambda itemset: -itemset.support)
    ]
    return Table(
        "Frequent itemsets",
        ("Items found together", "Items", "Share of rows"),
        rows,
        "Apriori finds what is common and never looks at the outcome, so these describe the "
        "cohort rather than its risk.",
        limit=20,
    )
