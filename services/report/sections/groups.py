"""The recommendation within subgroups and at each site, in this cohort and the external data."""

from collections.abc import Iterator, Sequence

from featpick.services.metrics.catalogue import METRICS, OF_OUTCOME
from featpick.services.report import cells, lookups, measures
from featpick.services.report.blocks import Block, Charts, Table, Text
from featpick.services.report.cells import Cell
from featpick.services.report.charts import Axis, ForestChart
from featpick.services.report.outcomes.registry import words_for
from featpick.services.report.wording import counted, interval, percent, score
from featpick.services.results.diagnostics import Pooled, Sites, Subgroup
from featpick.services.results.document import Results
from featpick.services.results.estimates import Metrics

_MOST_PLOTTED_SITES = 30
_EXTERNAL = ", external data"


def blocks(results: Results) -> Iterator[Block]:
    for groups, where in ((results.subgroups, ""), (results.external_subgroups, _EXTERNAL)):
        if groups:
            yield _table(results, f"The recommended list in each subgroup{where}", groups)
    if results.sites or results.external_sites:
        apart = "Each site of this cohort is scored by models trained on none of its rows. "
        yield Text(
            f"{apart if results.sites else ''}The pooled estimate is the average site's. The "
            "prediction interval is where a new site's value is likely to fall, so it is the one "
            "to read before using the list elsewhere.",
            "Does it hold from site to site?",
        )
    for sites, where in ((results.sites, ""), (results.external_sites, _EXTERNAL)):
        if sites and sites.pooled:
            yield Charts([_forest(sites, name, where) for name in sites.pooled])
            yield _pooled(sites, where)
        if sites:
            yield _table(results, f"The recommended list at each site{where}", sites.sites)


def _metrics(results: Results, group: Subgroup) -> Metrics:
    """Version 1 measured the primary metric alone."""
    return group.metrics or ({results.primary_metric: group.roc_auc} if group.roc_auc else {})


def _table(results: Results, title: str, groups: Sequence[Subgroup]) -> Table:
    measured = [_metrics(results, group) for group in groups]
    names = [m.name for m in OF_OUTCOME[results.outcome] if any(m.name in own for own in measured)]
    events = words_for(results).events_heading()
    rows: list[list[Cell | str]] = [
        [
            group.column,
            group.level,
            cells.patients(group.rows),
            *([cells.patients(group.events)] if events else []),
            *(_cell(metrics, name) for name in names),
        ]
        for group, metrics in zip(groups, measured, strict=True)
    ]
    header = ["Column", "Subgroup", "Rows", *([events] if events else [])]
    note = f"A small group has wide intervals, and a very small one none. {cells.WITHHELD_NOTE}"
    return Table(title, [*header, *measures.titles(names)], rows, note)


def _cell(metrics: Metrics, name: str) -> Cell:
    if METRICS[name].counts_rows and name in metrics and metrics[name].mean is None:
        return cells.WITHHELD
    return cells.estimate(lookups.metric(metrics, name))


def _forest(sites: Sites, name: str, where: str) -> ForestChart:
    metric, pooled = METRICS[name], sites.pooled[name]
    largest = sorted(sites.sites, key=lambda site: -(site.rows or 0))[:_MOST_PLOTTED_SITES]
    note = f"Pooled over {counted(pooled.sites, 'site')}. {_heterogeneity(pooled)}"
    if len(largest) < len(sites.sites):
        note += f" The {len(largest)} largest are drawn; the table has them all."
    return ForestChart(
        f"{metric.title} by site{where}",
        note,
        Axis(metric.title),
        {site.level: lookups.metric(site.metrics, name) for site in largest},
        pooled.estimate,
        pooled.new_site,
    )


def _heterogeneity(pooled: Pooled) -> str:
    return f"I² = {percent(pooled.i_squared)}, \N{GREEK SMALL LETTER TAU} = {score(pooled.tau)}."


def _pooled(sites: Sites, where: str) -> Table:
    rows: list[list[Cell | str]] = [
        [
            METRICS[name].title,
            cells.amount(pooled.sites),
            cells.estimate(pooled.estimate),
            Cell(interval(pooled.new_site), interval(pooled.new_site), "number"),
            Cell(percent(pooled.i_squared), pooled.i_squared, "number"),
            cells.score(pooled.tau),
        ]
        for name, pooled in sites.pooled.items()
    ]
    return Table(
        f"Pooled over sites{where}",
        ("Measure", "Sites", "Pooled", "95% prediction interval", "I²", "Tau"),
        rows,
        "I² is the share of the differences between sites that chance does not explain. Tau is "
        "their standard deviation, on the logit scale for a measure that runs from 0 to 1, and "
        "on the log scale for a ratio or an error.",
    )
