"""Celery's settings, and the one message that it carries: "this queue has work"."""

import os
import ssl
from typing import Any

from celery import Celery

from featpick.services.store.tables.jobs import Queue

DRAIN = "featpick.drain"


def celery_app(broker_url: str) -> Any:
    # Celery lets these overrule its arguments, and they are meant for some other application.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("featpick", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_acks_late=False,  # the database owns retries
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": 30,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
        },
    )
    if broker_url.startswith("rediss:"):  # left to itself, Celery accepts any certificate
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


class BrokerWaker:
    """Sends messages until a queue holds the number wanted, so a backlog never multiplies them."""

    def __init__(self, broker_url: str) -> None:
        self._app = celery_app(broker_url)
        self._connection = self._app.connection_for_write(transport_options={"max_retries": 0})

    def __call__(self, queue: Queue, wanted: int) -> None:
        waiting = self._connection.default_channel.queue_declare(queue).message_count
        for _ in range(wanted - waiting):
            self._app.send_task(DRAIN, queue=queue, connection=self._connection, retry=False)

    def close(self) -> None:
        self._connection.release()
