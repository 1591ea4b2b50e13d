"""A request's body, streamed to a file and hashed on the way."""

import hashlib
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp

from anyio import to_thread
from fastapi import Request

_CHUNK_BYTES = 2**20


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
    """The synced file. However the block ends, it is no longer in `folder` afterwards."""
    descriptor, name = mkstemp(dir=folder)
    path, digest, pending = Path(name), hashlib.sha256(), bytearray()

    def write_pending() -> None:
        digest.update(pending)
        file.write(pending)
        file.flush()
        pending.clear()

    try:
        with open(descriptor, "wb") as file:
            async for chunk in request.stream():
                pending += chunk
                if len(pending) >= _CHUNK_BYTES:
                    await to_thread.run_sync(write_pending)
            await to_thread.run_sync(write_pending)
            await to_thread.run_sync(os.fsync, descriptor)
        yield Upload(path, digest.hexdigest(), path.stat().st_size)
    finally:
        path.unlink(missing_ok=True)
