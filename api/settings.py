"""The settings that only the HTTP service reads."""

from pydantic import Field, HttpUrl, ValidationInfo, field_validator

from featpick.services.store.settings import Settings


class ApiSettings(Settings):
    requests_per_minute: int = Field(30_000, ge=1)
    audited_refusals_per_hour: int = Field(1000, ge=1)
    max_queued_jobs: int = Field(250, ge=1)
    full_check_cells: int = Field(50_000_000, ge=0)
    check_seconds: float = Field(1800, gt=0)
    oidc_issuer: str | None = None
    oidc_audience: str | None = Field(None, validate_default=True)
    oidc_jwks_url: HttpUrl | None = None
    oidc_scopes_claim: str | None = None  # by default `scope`, or else `scp`
    oidc_project_claim: str | None = None  # without one, every token is of the project `default`

    @field_validator("oidc_audience")
    @classmethod
    def _goes_with_an_issuer(cls, audience: str | None, info: ValidationInfo) -> str | None:
        if bool(audience) != bool(info.data.get("oidc_issuer")):
            raise ValueError("set both this and FEATPICK_OIDC_ISSUER, or neither")
        return audience
