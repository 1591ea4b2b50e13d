"""The service's settings, each read from the environment variable FEATPICK_<NAME>."""

from datetime import timedelta
from typing import TypeVar

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsError

from featpick.services.common.errors import InputError
from featpick.services.common.logs import Level
from featpick.services.store.source_settings import SourceSettings


class Settings(SourceSettings):
    database_url: str | None = Field(None, repr=False)  # by default, SQLite in `home`
    database_seconds: PositiveFloat = 60  # how long Postgres may stay silent
    broker_url: str | None = Field(None, repr=False)  # without one, `serve` runs the jobs
    admin_key: SecretStr | None = None  # by default, made at first start and kept in `home`
    log_level: Level = "INFO"

    workers: PositiveInt | None = None  # tasks at once; by default, one for each usable core
    gpu_device: str = Field("cuda", pattern=r"^(cpu|cuda(:\d+)?)$")
    lease_seconds: PositiveFloat = 20
    max_crashes: PositiveInt = 3
    task_seconds: PositiveFloat = 4 * 3600
    task_memory_mb: PositiveInt | None = None  # by default, four fifths of the machine's
    task_niceness: int = Field(10, ge=0, le=19)  # so that requests are served before tasks

    @field_validator("broker_url")
    @classmethod
    def _redis_only(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://")):
            raise ValueError("give a redis:// or rediss:// URL")
        return url

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds)

    @property
    def heartbeat_seconds(self) -> float:
        """How often leases are renewed and checked, and so how soon a cancellation is noticed."""
        return min(1, self.lease_seconds / 4)


S = TypeVar("S", bound=BaseSettings)


def load(settings: type[S]) -> S:
    """Read the environment, naming a faulty variable but not its value, which may be a secret."""
    try:
        return settings()
    except ValidationError as error:
        fault = error.errors()[0]
        variable = "FEATPICK_" + "__".join(map(str, fault["loc"])).upper()
        raise InputError(f"{variable}: {fault['msg'].removeprefix('Value error, ')}") from None
    except SettingsError as error:
        raise InputError(f"a FEATPICK_ variable is not valid JSON: {error}") from None
