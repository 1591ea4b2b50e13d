"""One stage of featpick beside the peers that do the same job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from featpick.services.cohort.cohort import Cohort
from featpick.services.preparation.rows import Rows, Training


@dataclass(frozen=True)
class Workload:
    """A cohort and one prepared fold of it. `training` has nothing remembered from other cases."""

    name: str
    table: Path  # the cohort's main table
    target: str
    cohort: Cohort
    training: Training
    test: Rows
    scratch: Path

    @property
    def sparse(self) -> bool:
        return bool(self.cohort.codes.shape[1])

    @property
    def multiclass(self) -> bool:
        return self.cohort.classes.count > 2


@dataclass(frozen=True)
class Peer:
    run: Callable[[], Any]
    agreement: Callable[[Any, Any], str]  # from our answer and the peer's, in a few words
    scale: float = 1  # where `run` does a share of the work, the factor that makes it whole


@dataclass(frozen=True)
class Race:
    """Only the calls to `ours` and to each peer's `run` are timed, on one thread."""

    ours: Callable[[], Any]
    peers: Mapping[str, Peer]  # a specialist that is not installed is left out


@dataclass(frozen=True)
class Case:
    """`race` sets the stage up, or gives None where it does not apply to the workload.

    Workloads range from 2,000 rows to ten times a study's size, dense or with sparse codes, with
    two or three classes. A peer that would take over about ten seconds does a share and is scaled.
    """

    stage: str
    race: Callable[[Workload], Race | None]
