"""What a key may be allowed to do."""

from enum import StrEnum


class Scope(StrEnum):
    DATASETS_WRITE = "datasets:write"
    EXPERIMENTS_RUN = "experiments:run"
    REPORTS_READ = "reports:read"
    RANKINGS_READ = "rankings:read"
    RANKINGS_PUBLISH = "rankings:publish"
    PREDICTIONS_RUN = "predictions:run"
    AUDIT_READ = "audit:read"
    METRICS_READ = "metrics:read"
    ADMIN = "admin"
