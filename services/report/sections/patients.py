"""The cohort's characteristics, overall, by outcome and in the external data."""

from collections.abc import Iterator, Mapping

from featpick.services.report import cells
from featpick.services.report.blocks import Block, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import counted, percent, quantity, telling_levels
from featpick.services.results.document import Results
from featpick.services.results.patients import Characteristic, Distribution


def blocks(results: Results, labels: Mapping[str, str]) -> Iterator[Block]:
    if results.sample_size:
        yield Text(sample_size(results), "Were there enough patients?")
    if not results.characteristics:
        return
    dataset, external = results.dataset, results.validation.external
    classes = words_for(results).columns()
    sizes = {
        "All": dataset.rows,
        **dict(classes.values()),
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


def sample_size(results: Results) -> str:
    """The patients that Riley's criteria ask for, beside those that there were."""
    size = results.sample_size
    if size is None:
        return ""

    def judged(needed: int, purpose: str, parameters: int) -> str:
        verdict = "met" if size.patients >= needed else "not met"
        return f"{needed:,} {purpose} {counted(parameters, 'parameter')} ({verdict})"

    needs = [judged(size.needed_to_select, "to choose among all", size.candidate_parameters)]
    if size.needed_to_fit and size.list_parameters:
        needs.append(judged(size.needed_to_fit, "to fit the list's", size.list_parameters))
    text = (
        f"There were {counted(size.patients, 'patient')}. Riley's criteria ask for "
        f"{', and '.join(needs)}. {words_for(results).sample_size_assumption(size.assumed_score)}."
    )
    if size.patients < size.needed_to_select:
        text += " With fewer, another sample of patients may well give another list."
    return text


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
