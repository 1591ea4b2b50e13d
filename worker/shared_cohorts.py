"""One copy of an experiment's typed cohorts for all the compute processes that have it open.

The first to need them writes a file in the store's private scratch folder. Each holds a hard link
of its own to that file, and maps it. So the bytes last exactly as long as some process holds them,
and a dead process's link is removed like any other abandoned scratch file.
"""

import os
import pickle
import secrets
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from featpick import __version__
from featpick.services.cohort.cohort import Cohort
from featpick.services.store.files import disk, scratch
from featpick.worker.mapped_records import read_mapped, write_mapped

_PATIENCE_SECONDS = 60  # with another process that is reading them, and may be frozen
_CANNOT_SHARE = (OSError, pickle.UnpicklingError)  # no room, no hard links, or not plain data


class SharedCohorts:
    def __init__(self, folder: Path, experiment_id: str) -> None:
        self._folder, self._name = folder, f"cohort-{experiment_id}-{__version__}"
        self._held = ExitStack()

    def obtain(self, read: Callable[[], list[Cohort]]) -> list[Cohort]:
        """Another process's, or else those that `read` gives. Failing to share is no error."""
        with scratch.taking_turns(self._folder / self._name, _PATIENCE_SECONDS):
            for link in self._folder.glob(f"{self._name}-*.arrays"):
                with suppress(*_CANNOT_SHARE):
                    return self._hold(link)
            cohorts = read()
            with suppress(*_CANNOT_SHARE), scratch.new_file(self._folder) as path:
                disk.require_room(self._folder, 2 * sum(map(_size, cohorts)))
                with path.open("wb") as file:
                    write_mapped(cohorts, file)
                    file.flush()
                    os.fsync(file.fileno())  # or a power cut could leave a link to zeros
                return self._hold(path)
            return cohorts

    def release(self) -> None:
        """Give up this process's link. Its arrays stay usable."""
        self._held.close()

    def withdraw(self) -> None:
        """Remove every process's link, as the experiment is over."""
        self.release()
        for link_or_lock in self._folder.glob(f"{self._name}*"):
            with suppress(OSError):  # it has just gone, or Windows keeps it while it is in use
                link_or_lock.unlink()

    def _hold(self, source: Path) -> list[Cohort]:
        link = self._folder / f"{self._name}-{secrets.token_hex(8)}.arrays"
        with ExitStack() as attempt:
            attempt.enter_context(scratch.owning(link))
            link.hardlink_to(source)
            cohorts: list[Cohort] = read_mapped(link)
            self._held = attempt.pop_all()
        return cohorts


def _size(cohort: Cohort) -> int:
    """About its bytes."""
    own = int(cohort.values.nbytes + 8 * cohort.codes.nnz)
    return own + (_size(cohort.external) if cohort.external else 0)
