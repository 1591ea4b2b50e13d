"""The same question asked at several moments."""

from featpick.services.report import lookups
from featpick.services.report.wording import listed, with_interval
from featpick.services.results.document import Moment, Results

_MOST_NAMED = 12


def lines(results: Results) -> list[str]:
    """Each moment's score and list, as plain text."""
    title = lookups.primary(results).title
    return ["How early can we know?"] * bool(results.moments) + [
        f"  At {moment.predict_at}: {title} {with_interval(lookups.score(results, moment.metrics))}"
        + (f" in {moment.rows:,} rows" if moment.rows else "")
        + f". {list_of(moment)}."
        for moment in results.moments
    ]


def list_of(moment: Moment) -> str:
    names = [each.name for each in moment.measurements]
    return listed(names, _MOST_NAMED) if names else "No list to recommend"
