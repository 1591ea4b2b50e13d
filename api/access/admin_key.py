"""The administrator's key: from the settings, or from a file that the first start makes."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from featpick.services.common.errors import InputError
from featpick.services.store.access.keys import new_secret
from featpick.services.store.settings import Settings


def admin_key_path(settings: Settings) -> Path:
    return settings.home.expanduser().absolute() / "admin.key"


def admin_key(settings: Settings) -> str:
    if settings.admin_key:
        return settings.admin_key.get_secret_value().strip()
    path = admin_key_path(settings)
    if not path.exists():
        _create(path)
    if key := path.read_text().strip():
        return key
    raise InputError(f"{path} is empty; delete it, and a new key will be made")


def _create(path: Path) -> None:
    """Write a private file atomically. If two processes start together, the first wins."""
    with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(new_secret(), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
