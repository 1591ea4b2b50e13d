"""`featpick serve`."""

import argparse
import gc
import signal
import sys


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "serve", help="run the API, the web pages and, with no broker set, local workers"
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    parser.set_defaults(handle=_serve)


def _serve(args: argparse.Namespace) -> None:
    from contextlib import closing

    from featpick.api.access.admin_key import admin_key_path
    from featpick.api.server import Server, listen
    from featpick.api.service import Service
    from featpick.api.settings import ApiSettings
    from featpick.services.common import logs
    from featpick.services.store.settings import load
    from featpick.services.store.sql import schema
    from featpick.services.store.sql.database import Database
    from featpick.worker.runtime import serving

    settings = load(ApiSettings)
    logs.configure(settings.log_level)
    # Uvicorn raises the signal again once it has stopped, and the workers must be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, lambda *_: sys.exit(0))
    with listen(args.host, args.port) as listener, closing(Database(settings)) as database:
        schema.prepare(database)
        with serving(settings, database) as notify:
            server = Server(Service(settings, database, notify))
            host = f"[{args.host}]" if ":" in args.host else args.host
            key = "FEATPICK_ADMIN_KEY" if settings.admin_key else admin_key_path(settings)
            print(f"featpick is serving on http://{host}:{listener.getsockname()[1]}")
            print(f"The administrator's key is in {key}", flush=True)
            gc.freeze()  # or each full collection holds up requests to walk every import
            server.run([listener])
