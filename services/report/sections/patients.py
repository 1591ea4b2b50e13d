"""The cohort's characteristics, overall, by outcome and in the external data."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table
from featpick.services.report.cells import Cell
from featpick.services.report.wording import class_in_words, percent, quantity, telling_levels
from featpick.services.results.document import Characteristic, Distribution, Results

_MOST_CLASSES = 6


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    if not results.characteristics:
        return
    dataset, external = results.dataset, results.validation.external
    classes = dataset.classes if len(dataset.classes) <= _MOST_CLASSES else {}
    sizes = {
        "All": dataset.rows,
        **{class_in_words(results, name): rows for name, rows in classes.items()},
        **({"External": external.rows} if external else {}),
    }
    rows: list[list[Cell | str]] = [["Rows", "", *map(cells.patients, sizes.values())]]
    for each in results.characteristics:
        groups = [each.overall, *(each.by_class[name] for name in classes), each.external]
        rows += _rows(each, [*zip(filter(None, groups), sizes.values(), strict=True)], labels)
    yield Table(
        "Characteristics of the cohort",
        ["Feature", "Shown", *sizes],
        rows,
        "The recommended features, the subgroups and the clinicians' lists. Medians and quartiles "
        f"are rounded, and a category has only its common levels. {cells.WITHHELD_NOTE}",
        limit=60,
    )


def _rows(
    feature: Characteristic,
    groups: list[tuple[Distribution, int | None]],
    labels: Mapping[str, str],
) -> list[list[Cell | str]]:
    lines = {
        level: [_count(group.levels[level], size) for group, size in groups]
        for level in telling_levels([*feature.overall.levels])
    } or {"Median (quartiles)": [_quartiles(group) for group, _ in groups]}
    rows: list[list[Cell | str]] = [[shown, *values] for shown, values in lines.items()]
    if any(group.not_recorded != 0 for group, _ in groups):
        rows.append(["Not recorded", *(_count(group.not_recorded, size) for group, size in groups)])
    return cells.under(cells.feature(feature.feature, labels), rows)


def _count(count: int | None, size: int | None) -> Cell:
    if count is None or not size:
        return cells.patients(count)
    return Cell(f"{count:,} ({percent(count / size)})", count, "number")


def _quartiles(group: Distribution) -> Cell:
    if group.quartiles is None:
        return cells.WITHHELD
    lower, median, upper = group.quartiles
    text = f"{quantity(median)} ({quantity(lower)} to {quantity(upper)})"
    return Cell(text, median, "number", bounds=(lower, upper))
