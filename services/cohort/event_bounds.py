"""Work out from the main table which of a database's events could count."""

from collections.abc import Callable

from featpick.services.cohort.sources.events import EventSource
from featpick.services.columns.columns import Columns
from featpick.services.columns.name_matching import match_columns
from featpick.services.dictionaries.applying import described
from featpick.services.events.bounds import Bounds
from featpick.services.events.clock import DAY
from featpick.services.events.engine import started
from featpick.services.events.moments import Moments
from featpick.services.events.streams import OMOP, OMOP_DEATH
from featpick.services.spec.events import EventTable
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.table import Table


def bounds_of(spec: Spec, dataset: str, read: Callable[[str, Read], Table]) -> Bounds | None:
    """For the event table `dataset`; None if it is not one, or is also used in another way."""
    uses = [
        (number, _key_and_time(table, role))
        for number, table in enumerate(spec.events)
        for role, name in table.parts().items()
        if name == dataset
    ]
    if spec.datasets().count(dataset) > 1 or not uses or not (names := uses[0][1]):
        return None
    moments: dict[str, int] = {}
    offsets: dict[str, float] = {}
    mains = [(spec.dataset, spec.read), (spec.validation.external, spec.validation.external_read)]
    for name, how in mains:
        if not name:
            continue
        table = described(read(name, how), spec)[0]
        own = match_columns(_only_timing(spec, table), table.names)
        columns = Columns.of(table, own)
        source = EventSource.of(own, columns)
        with started() as engine:
            times = Moments.of(engine, columns, source.predict_at, source.clock)
        keys = columns.labels(own.events[uses[0][0]].main_column, codes=True)
        scale, wanted = source.clock.scale(names[1]), times.known & (keys.rows >= 0)
        rows = (keys.rows[wanted], times.at[wanted], times.origins[wanted])
        for level, at, origin in zip(*(each.tolist() for each in rows), strict=True):
            key, offset = keys.unpadded_keys[level], (at - origin) / (scale or 1)
            moments[key] = max(at, moments.get(key, at))
            offsets[key] = max(offset, offsets.get(key, offset))
    slack = DAY if source.clock.zone else 0
    return Bounds(*names, moments, offsets if scale else None, source.clock.dated, slack)


def _only_timing(spec: Spec, table: Table) -> Spec:
    """An external table may lack the columns that the rest of the spec names."""
    fields = ("events", "predict_at", "time_unit", "time_zone", "missing_values", "not_missing")
    return Spec(target=table.names[0], **{field: getattr(spec, field) for field in fields})


def _key_and_time(table: EventTable, role: str) -> tuple[str, str] | None:
    if table.omop:
        streams = (each for each in (*OMOP, OMOP_DEATH) if each.part == role != "person")
        return next(((each.key, each.times[-1]) for each in streams), None)
    if role in ("lookup", "codes"):
        return None
    return table.key or "subject_id", table.time or "time"
