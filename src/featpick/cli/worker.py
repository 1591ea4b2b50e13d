"""`featpick worker`."""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("worker", help="run the service's jobs, as a Celery worker")
    parser.add_argument(
        "--queue", choices=("cpu", "gpu"), default="cpu", help="which tasks to take (default: cpu)"
    )
    parser.set_defaults(handle=_work)


def _work(args: argparse.Namespace) -> None:
    from featpick.services import logs
    from featpick.services.settings import Settings, load
    from featpick.worker.celery_worker import run_worker

    settings = load(Settings)
    logs.configure(settings.log_level)
    run_worker(settings, args.queue)
