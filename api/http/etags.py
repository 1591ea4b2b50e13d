"""Conditional requests: reading their headers, and describing them in OpenAPI."""

from typing import Any

from fastapi import Request

TAGGED = {"headers": {"ETag": {"required": True, "schema": {"type": "string"}}}}
"""OpenAPI for a response that has an ETag."""


def tags_in(request: Request, header: str) -> set[str]:
    """The entity tags of `If-Match` or `If-None-Match`, quotes included."""
    return {tag.strip() for line in request.headers.getlist(header) for tag in line.split(",")}


def is_held(request: Request, etag: str) -> bool:
    """Whether `If-None-Match` says that the caller already has this version."""
    return not tags_in(request, "if-none-match").isdisjoint((etag, f"W/{etag}", "*"))


def takes_headers(descriptions: dict[str, str]) -> dict[str, Any]:
    """A route's `openapi_extra`, for headers that it reads from the request itself."""
    return {
        "parameters": [
            {"name": name, "in": "header", "description": text, "schema": {"type": "string"}}
            for name, text in descriptions.items()
        ]
    }
