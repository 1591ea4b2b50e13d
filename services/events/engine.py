"""A private DuckDB session, which spills to disk, downloads nothing and never quotes a cell."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import Any

import pyarrow as pa

from featpick.services.common.errors import InputError, LimitError
from featpick.services.events.progress import listener
from featpick.services.tables.arrow import Cells

MEMORY_SETTING = "FEATPICK_EVENTS_MEMORY_MB"
FOLDER_SETTING = "FEATPICK_EVENTS_FOLDER"
_DEFAULT_MEMORY_MB = 2048
_MB_A_THREAD = 256
_FOLDER_PREFIX = "featpick-events-"
_POLL_SECONDS = 0.5


class Engine:
    """Cells reach a query only as registered tables, and other text quoted by `sql_text`."""

    def __init__(self, connection: Any, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self._numbers = count()
        self.doing = "Reading events"

    def new_file(self) -> Path:
        """A private place for a file that lasts as long as the session."""
        return self._folder / f"part{next(self._numbers)}"

    def register(self, columns: Mapping[str, Cells]) -> str:
        """The name under which queries can read these Arrow columns."""
        name = f"t{next(self._numbers)}"
        self._connection.register(name, pa.table(dict(columns)))
        return name

    def stored(self, query: str) -> str:
        """The name of a table that holds the query's rows, so that they are worked out once."""
        name = f"t{next(self._numbers)}"
        self.fetch(f"CREATE TABLE {name} AS {query}")
        return name

    def fetch(self, query: str) -> Any:
        """The query's rows, as an Arrow table."""
        import duckdb

        error: InputError
        try:
            with self._reporting():
                answer = self._connection.sql(query)
                return answer if answer is None else answer.to_arrow_table()
        except duckdb.OutOfMemoryException:
            error = LimitError(
                "Summarising the events needs more memory or temporary disk space. Raise "
                f"{MEMORY_SETTING}, or point {FOLDER_SETTING} at a larger disk."
            )
        except duckdb.Error as failure:  # its message may quote a cell
            error = InputError(
                f"The events cannot be read ({type(failure).__name__}): a file is damaged, its "
                "parts disagree on a column's type, or the temporary disk is full."
            )
        raise error

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """The rows of a query whose answer is short."""
        return list(zip(*(cells.to_pylist() for cells in self.fetch(query).columns), strict=True))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        if not (listen := listener.get()):
            yield
            return
        finished = Event()

        def poll() -> None:
            while not finished.wait(_POLL_SECONDS):
                listen(self.doing, max(0, self._connection.query_progress()) / 100)

        listen(self.doing, 0)
        watcher = Thread(target=poll, name="events progress")
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


@contextmanager
def started() -> Iterator[Engine]:
    """An engine whose files and threads are gone when the block ends."""
    import duckdb

    memory = _whole_setting(MEMORY_SETTING, _DEFAULT_MEMORY_MB)
    threads = _whole_setting("OMP_NUM_THREADS", os.cpu_count() or 1)
    with _private_folder() as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "preserve_insertion_order": False,
            "temp_directory": str(folder / "spill"),
            "memory_limit": f"{memory}MiB",
            "threads": max(1, min(threads, memory // _MB_A_THREAD)),
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute(
                "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; "
                f"SET enable_progress_bar = {bool(listener.get())}; "
                "SET enable_progress_bar_print = false"
            )
            yield Engine(connection, folder)


def _whole_setting(name: str, default: int) -> int:
    given = os.environ.get(name, "")
    return int(given) if given.isdecimal() and int(given) else default


@contextmanager
def _private_folder() -> Iterator[Path]:
    """Its lock is released if the process is killed, and the next session then removes it."""
    from filelock import FileLock

    parent = Path(os.environ.get(FOLDER_SETTING) or tempfile.gettempdir())
    if not parent.is_dir():
        raise InputError(f"{FOLDER_SETTING} does not name a folder.")
    for owned in parent.glob(f"{_FOLDER_PREFIX}*/owned"):
        with suppress(OSError):  # it is in use, or another user's
            if not owned.parent.is_symlink():
                with FileLock(owned.with_name("lock"), timeout=0):
                    pass
                shutil.rmtree(owned.parent)
    with tempfile.TemporaryDirectory(
        None, _FOLDER_PREFIX, parent, ignore_cleanup_errors=True
    ) as name:
        folder = Path(name)
        with FileLock(folder / "lock"):
            (folder / "owned").touch()
            yield folder
