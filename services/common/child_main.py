"""The program of a `ChildProcess`: it answers pickled calls until its parent's pipe closes."""

import gc
import os
import pickle
import pkgutil
import sys
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO

import psutil

from featpick.services.common.errors import places, without_data


def main(target: str) -> None:
    requests, replies = _take_standard_streams()

    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    try:
        work = pkgutil.resolve_name(target)
        arguments, niceness = pickle.load(requests)
        work = work(*arguments) if isinstance(work, type) else work
    except Exception as error:  # no data has been seen yet, so its message can be shown
        first_line = str(error).strip().partition("\n")[0]
        reply(f"{type(error).__name__} at {places(error)[-1]}: {first_line}")
        return
    _give_way(niceness)
    gc.freeze()
    calls: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=[requests, calls], daemon=True).start()
    reply(os.getpid())
    while True:
        reply(_answer(work, *calls.get()))


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes out of libraries' reach.

    A print would corrupt a reply, and on Windows loading a DLL hangs while a thread reads stdin.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return pipes


def _give_way(niceness: int) -> None:
    """Yield the processor to the parent, and be what Linux kills if memory runs out."""
    if niceness:
        process = psutil.Process()
        if sys.platform == "win32":
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            process.nice(min(process.nice() + niceness, 19))
    if sys.platform == "linux":
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


def _listen(requests: BinaryIO, calls: SimpleQueue[Any]) -> None:
    """Pass on calls. When the parent's pipe closes, exit at once, even in the middle of one."""
    try:
        while True:
            calls.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(work: object, function: str, arguments: tuple[object, ...]) -> object:
    try:
        return getattr(work, function)(*arguments)
    except Exception as error:
        return without_data(error)


if __name__ == "__main__":
    main(sys.argv[1])
