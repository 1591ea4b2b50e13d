"""What every kind of source yields, and the ways in which a transfer fails."""

from collections.abc import Generator

from featpick.services.common.errors import InputError, LimitError
from featpick.services.store.source_settings import SourceSettings
from featpick.services.store.sources.references import Reference

CHUNK_BYTES = 2**20
CONNECT_SECONDS = 10

Chunks = Generator[bytes, None, None]


def unreadable(reference: Reference, cause: str) -> InputError:
    """`cause` is our own wording: a library's may quote credentials or a cell."""
    path = "/".join(reference.segments)
    return InputError(f"Cannot read {path!r} from the source {reference.source_name!r}: {cause}.")


def too_large(max_bytes: int) -> LimitError:
    return LimitError(
        f"The dataset is past the limit of {max_bytes:,} bytes (FEATPICK_SOURCE_MAX_BYTES)."
    )


def too_slow(settings: SourceSettings) -> LimitError:
    return LimitError(
        f"Fetching the dataset took longer than the limit of {settings.source_max_seconds:g} "
        "seconds (FEATPICK_SOURCE_MAX_SECONDS)."
    )


def check_size(announced_bytes: int, settings: SourceSettings) -> None:
    if announced_bytes > settings.source_max_bytes:
        raise too_large(settings.source_max_bytes)
