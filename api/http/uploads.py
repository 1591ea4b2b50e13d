"""A request's body, streamed to a file and hashed on the way."""

import asyncio
import hashlib
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from anyio import CancelScope, to_thread
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from featpick.services.store.files import disk, scratch

_CHUNK_BYTES = 2**20
_SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Upload:
    path: Path
    sha256: str
    size_bytes: int

    def is_one_line_of_text(self) -> bool:
        with self.path.open("rb") as file:
            chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
            return not any(re.search(rb"[\n\r\0]", chunk) for chunk in chunks)


@asynccontextmanager
async def received(request: Request, folder: Path) -> AsyncIterator[Upload]:
    """The request's body as a synced file in `folder`, which is gone when the block ends.

    If the caller hangs up, the block is cancelled and ClientDisconnect is raised.
    """
    with scratch.new_file(folder) as path:
        sha256 = await _save(request, path)
        with _while_connected(request):
            yield Upload(path, sha256, path.stat().st_size)


async def _save(request: Request, path: Path) -> str:
    digest, pending, chunks = hashlib.sha256(), bytearray(), request.stream()

    def write_pending() -> None:
        disk.require_room(path.parent, len(pending))
        digest.update(pending)
        file.write(pending)
        file.flush()
        pending.clear()

    with path.open("wb") as file:
        while chunk := await _next_chunk(chunks):
            pending += chunk
            if len(pending) >= _CHUNK_BYTES:
                await to_thread.run_sync(write_pending)
        await to_thread.run_sync(write_pending)
        await to_thread.run_sync(os.fsync, file.fileno())
    return digest.hexdigest()


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    """Empty at the end of the body."""
    try:
        async with asyncio.timeout(_SILENCE_SECONDS):
            return await anext(chunks, b"")
    except TimeoutError:
        detail = f"No more of the file came for {_SILENCE_SECONDS:g} seconds. Nothing was kept."
        raise HTTPException(408, detail, {"Connection": "close"}) from None


@contextmanager
def _while_connected(request: Request) -> Iterator[None]:
    async def cancel_on_disconnect() -> None:
        await request.receive()  # after the body, the only message left
        scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(cancel_on_disconnect())
        try:
            yield
        finally:
            watcher.cancel()
    if scope.cancelled_caught:
        raise ClientDisconnect
