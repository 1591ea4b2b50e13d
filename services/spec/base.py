"""The base of every group of settings, and the types that their fields share."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from featpick.services.common.errors import suggestion

Cell = str | bool | int | float
"""A value as typed in a spec. It matches a cell whatever its letter case or number spelling."""

Share = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[float, Field(ge=0, le=1e12)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class Section(BaseModel):
    """A group of settings that refuses unknown fields and suggests the nearest."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        """One item stands for a list of it, and a list or section left blank is not given."""
        if not isinstance(given, Mapping) or cls.model_config["extra"] != "forbid":
            return given
        defaults = {field.alias or name: field.default for name, field in cls.model_fields.items()}
        fields = {}
        for name, value in given.items():
            if name not in defaults:
                raise ValueError(f"unknown field {name!r}.{_whereabouts(str(name), defaults)}")
            if value is None and isinstance(defaults[name], list | dict | Section):
                continue
            is_lone = isinstance(defaults[name], list) and type(value) in (str, int, float, dict)
            fields[name] = [value] if is_lone else value
        return fields


def _whereabouts(name: str, defaults: dict[str, Any]) -> str:
    for section, default in defaults.items():
        if isinstance(default, Section) and name in type(default).model_fields:
            return f" It belongs under {section!r}, as in `{section}: {{{name}: ...}}`."
    return suggestion(name, defaults)


S = TypeVar("S", bound=Section)
