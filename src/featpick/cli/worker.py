"""`featpick worker`."""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("worker", help="run the service's jobs, as a Celery worker")
    parser.add_argument(
        "--queue", choices=("cpu", "gpu"), default="cpu", help="which tasks to take (default: cpu)"
    )
    parser.add_argument(
        "--check",
        dest="handle",
        action="store_const",
        const=_check,
        default=_work,
        help="start nothing; exit with 1 unless such a worker is alive on this machine",
    )


def _work(args: argparse.Namespace) -> None:
    from featpick.services.common import logs
    from featpick.services.store.settings import Settings, load
    from featpick.worker.celery_worker import run_worker

    settings = load(Settings)
    logs.configure(settings.log_level)
    run_worker(settings, args.queue)


def _check(args: argparse.Namespace) -> None:
    from contextlib import closing

    from featpick.services.store.jobs import workers
    from featpick.services.store.settings import Settings, load
    from featpick.services.store.sql import schema
    from featpick.services.store.sql.database import Database

    with closing(Database(load(Settings))) as database:
        schema.check(database)
        with database.read() as session:
            if not workers.alive(session, here=True)[args.queue]:
                raise SystemExit(f"featpick: no {args.queue} worker is alive on this machine")
