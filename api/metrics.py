"""Prometheus metrics: this process's requests, and the queue as the database has it."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from featpick.api.access.audit_writer import AuditWriter
from featpick.services.store.jobs import experiments, tasks, workers
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.jobs import Status


class ServiceMetrics(Collector):
    def __init__(self, database: Database, audit: AuditWriter) -> None:
        self._database = database
        self._audit = audit
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "featpick_http_requests", "Requests answered.", ["route", "status"], registry=None
        )
        self._seconds = Histogram(
            "featpick_http_request_seconds",
            "Time until a reply began.",
            ["route"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
            registry=None,
        )
        for collector in (self, self._requests, self._seconds, ProcessCollector(registry=None)):
            self._registry.register(collector)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        with self._database.read() as session:
            counts = dict.fromkeys(get_args(Status), 0) | experiments.count_by_status(session)
            backlog, alive = tasks.backlog(session), workers.alive(session)
        ready = {queue: waiting.ready for queue, waiting in backlog.items()}
        age = {queue: waiting.oldest_seconds for queue, waiting in backlog.items()}
        yield _gauge("experiments", "Experiments in each status.", "status", counts)
        yield _gauge("queue_ready_tasks", "Tasks waiting for a worker.", "queue", ready)
        yield _gauge("queue_oldest_seconds", "How long the oldest has waited.", "queue", age)
        yield _gauge("workers", "Tasks that live workers can run at once.", "queue", alive)
        yield GaugeMetricFamily(
            "featpick_audit_backlog", "Audit events not yet committed.", self._audit.backlog
        )
        yield CounterMetricFamily(
            "featpick_audit_skipped", "Refusals past the audit's allowance.", self._audit.skipped
        )


def _gauge(name: str, meaning: str, label: str, values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"featpick_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
