"""Name and define the features of each series."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from featpick.services.columns.definitions import EVENTS, EventOrigin, FeatureDefinition, Series
from featpick.services.events.vocabularies import Term
from featpick.services.spec.events import ALL, Summary

OF_CODES: tuple[Summary, ...] = ("count", "time_since")


@dataclass(frozen=True)
class FoundSeries:
    """A series that some row has, with the summaries and windows that it gets."""

    table: str
    series: Series
    wanted: Sequence[tuple[Summary, str]]
    terms: Mapping[str, Term]  # of its table
    dates: tuple[str, ...] = ()  # its table's columns in which midnight stands for a date

    @property
    def term(self) -> Term:
        return self.terms.get(self.series.item, Term())

    def shown(self, code: str) -> str:
        return self.terms.get(code, Term()).name or code

    @property
    def unit(self) -> str | None:
        return self.shown(self.series.units[0]) or None if self.series.units else None


def definitions_of(
    found: Sequence[FoundSeries], taken: Collection[str], elapsed_unit: str | None
) -> Iterator[FeatureDefinition]:
    """One for each of each series' `wanted`, named ITEM_SUMMARY_WINDOW unlike any of `taken`."""
    measurements = _measurements(found)
    used = set(taken)
    for each in found:
        series, measurement = each.series, measurements[_item_of(each)]
        detail = f"={each.shown(series.result)}" if series.result else ""
        if series.is_mixed:
            detail = f" [{each.unit or 'no unit'}]"
        for summary, window in each.wanted:
            stem, suffix = measurement + detail, f"_{summary}" + f"_{window}" * (window != ALL)
            while stem + suffix in used:
                stem += f" ({each.table})"
            used.add(stem + suffix)
            yield FeatureDefinition(
                name=stem + suffix,
                source=EVENTS,
                unit=_unit(summary, each.unit, elapsed_unit),
                signed=summary not in OF_CODES,
                event=EventOrigin(
                    table=each.table,
                    series=series,
                    summary=summary,
                    window=window,
                    measurement=measurement,
                    label=(each.term.label or measurement) + detail * bool(series.result),
                    unit=each.unit,
                    codings=each.term.codings,
                    dates=each.dates,
                ),
            )


def _item_of(found: FoundSeries) -> tuple[str, str, int | None]:
    return found.table, found.series.item.casefold(), found.series.prefix


def _measurements(found: Sequence[FoundSeries]) -> dict[tuple[str, str, int | None], str]:
    """Items that share a name, as blood's and urine's glucose do, get their code or their table."""
    items = {_item_of(each): each for each in found}
    names = {item: each.shown(each.series.item) for item, each in items.items()}
    for qualifier in (_rolled_up_mark, _code_mark, _table_mark):
        uses = Counter(name.casefold() for name in names.values())
        names = {
            item: name + qualifier(items[item]) if uses[name.casefold()] > 1 else name
            for item, name in names.items()
        }
    return names


def _rolled_up_mark(found: FoundSeries) -> str:
    prefix, code = found.series.prefix, found.series.item
    return "*" * (prefix - len(code) + 1) if prefix else ""


def _code_mark(found: FoundSeries) -> str:
    return f" ({found.series.item})" if found.term.name else ""


def _table_mark(found: FoundSeries) -> str:
    return f" ({found.table})"


def _unit(summary: Summary, unit: str | None, elapsed: str | None) -> str | None:
    """In UCUM, as far as the table's own unit is."""
    elapsed = {"seconds": "s", "minutes": "min", "hours": "h", "days": "d"}.get(elapsed or "")
    if summary == "slope":
        return unit and elapsed and f"{unit}/{elapsed}"
    return None if summary == "count" else elapsed if summary == "time_since" else unit
