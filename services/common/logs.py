"""Logs as one JSON object a line.

An exception's message can quote a patient's value, so only its type and place are written.
"""

import json
import logging
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from featpick.services.common.errors import kind_of, places

Level = Literal["DEBUG", "INFO", "WARNING", "ERROR"]

_bound: ContextVar[Mapping[str, object]] = ContextVar("log_fields", default=MappingProxyType({}))
# `data` and `color_message` are Celery's and Uvicorn's copies of the message.
_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "data", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **_bound.get(),
            **{name: value for name, value in vars(record).items() if name not in _NOT_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry |= {"exception": kind_of(error), "places": places(error)}
        return json.dumps(entry, default=str)


@contextmanager
def bound(**fields: object) -> Iterator[None]:
    """Add `fields`, such as a request id, to every line logged inside the block."""
    token = _bound.set({**_bound.get(), **fields})
    try:
        yield
    finally:
        _bound.reset(token)


def configure(level: Level) -> None:
    """Send every log line, warning and uncaught exception of this process to stderr as JSON."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log = logging.getLogger("featpick")
    log.setLevel(level)  # other libraries stay at WARNING: their debug lines quote data
    sys.excepthook = lambda _kind, error, _trace: log.critical("uncaught", exc_info=error)
    threading.excepthook = lambda hook: log.critical("uncaught", exc_info=hook.exc_value)
    warnings.showwarning = lambda message, category, filename, lineno, file=None, line=None: (
        log.warning("%s at %s:%d", category.__name__, Path(filename).name, lineno)
    )
