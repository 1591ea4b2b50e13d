"""Running the application under Uvicorn."""

import mimetypes
import socket

import uvicorn

from featpick.api.app import create_app
from featpick.api.service import Service
from featpick.services.common.errors import InputError

_GRACE_SECONDS = 20
_KEEP_ALIVE_SECONDS = 75  # longer than proxies usually keep theirs, so that they close first

# Python asks the Windows registry, which may call a script plain text; browsers then refuse it.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from None
    # asyncio does this only for sockets that it made; without it, replies stall for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """On SIGTERM or SIGINT it finishes the requests in hand and commits the audit trail."""

    def __init__(self, service: Service) -> None:
        self._service = service
        for extension, media_type in _MEDIA_TYPES.items():
            mimetypes.add_type(media_type, extension)
        config = uvicorn.Config(
            create_app(service),
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.waiting_room.close()
        await super().shutdown(sockets)
