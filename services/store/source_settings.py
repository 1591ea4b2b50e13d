"""Settings for where datasets are kept, and for where references may fetch them from."""

import sys
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from platformdirs import user_data_path
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from featpick.services.common.limits import MAX_ROWS, MAX_UPLOAD_BYTES


class Place(BaseModel):
    """Somewhere that data lives. Its `url` alone, as a string, is a short way to write one."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    project: str = Field("default", description="Of a source: whose experiments may name it.")

    @model_validator(mode="before")
    @classmethod
    def _take_a_bare_url(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given


class Folder(Place):
    """A local folder or, on Windows, one on a share: `file://server/share`."""

    scheme: ClassVar[str] = "file"

    url: str = Field(pattern=r"^file://" if sys.platform == "win32" else r"^file:///")


class Website(Place):
    scheme: ClassVar[str] = "https"

    url: str = Field(pattern=r"^https://[^/@?#\s]+(/[^?#]*)?$")
    ca_bundle: Path | None = None
    headers: dict[str, SecretStr] = {}


class Bucket(Place):
    """A prefix in S3. With no key given, boto3 finds credentials in its usual ways."""

    scheme: ClassVar[str] = "s3"

    url: str = Field(pattern=r"^s3://[\w.-]+(/.*)?$")
    endpoint: Annotated[str, Field(pattern=r"^https?://[^@]+$")] | None = None
    region: str | None = None
    access_key_id: str | None = None
    secret_access_key: SecretStr | None = None
    ca_bundle: Path | None = None

    @model_validator(mode="after")
    def _need_both_halves_of_the_key(self) -> Self:
        if (self.access_key_id is None) != (self.secret_access_key is None):
            raise ValueError("give access_key_id and secret_access_key together")
        return self

    @property
    def name(self) -> str:
        return self.url.split("/")[2]

    def key(self, *segments: str) -> str:
        return "/".join([*self.url.rstrip("/").split("/")[3:], *segments])


class SqlSource(Place):
    """A database connection, and the views of it that may be read."""

    scheme: ClassVar[str] = "sql"

    url: SecretStr
    views: list[str] = Field(min_length=1)


def _as_source(given: Any) -> Any:
    """The URL's scheme says which kind is meant, so that an error is about that kind alone."""
    if isinstance(given, Place):
        return given
    url = given.get("url") if isinstance(given, dict) else given
    kinds: dict[str, type[Place]] = {
        "file": Folder,
        "http": Website,
        "https": Website,
        "s3": Bucket,
    }
    return kinds.get(str(url).partition(":")[0], SqlSource).model_validate(given)


Source = Annotated[Folder | Website | Bucket | SqlSource, BeforeValidator(_as_source)]
SourceName = Annotated[str, BeforeValidator(str.lower), Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]


class SourceSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FEATPICK_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(default_factory=lambda: user_data_path("featpick"))
    store: Bucket | None = Field(None, description="Where datasets are kept, if not in `home`.")
    sources: dict[SourceName, Source] = {}
    source_max_bytes: int = Field(MAX_UPLOAD_BYTES, gt=0)
    source_max_rows: int = Field(MAX_ROWS, gt=0)
    source_max_seconds: float = Field(1800, gt=0)

    def for_project(self, project: str) -> Self:
        """These settings with only that project's sources."""
        own = {
            name: source
            for name, source in self.sources.items()
            if source.project.lower() == project.lower()
        }
        return self.model_copy(update={"sources": own})
