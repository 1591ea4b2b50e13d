"""How late an event can be and still count, for a database to leave the others where they are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bounds:
    """They only spare the copying. The cut itself is made afterwards, as for any table."""

    key: str  # the event table's columns
    time: str
    moments: dict[str, int]  # by unpadded key, its latest moment in ticks of the clock
    offsets: dict[str, float] | None  # the same as offsets, if the time column could hold those
    dated: bool  # whether ticks are microseconds since 1970
    slack: int  # ticks to add to a timestamp, whose zone is not known here
