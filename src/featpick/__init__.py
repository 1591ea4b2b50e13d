"""Which few clinical variables should we collect, and do they beat the clinicians' list?"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from featpick.client import Client
    from featpick.findings import Findings, run
    from featpick.model import Model, load_model
    from featpick.services.common.errors import FeatpickError, InputError
    from featpick.transformer import FeatureSelector

__version__ = "0.2.0"
__all__ = [
    "Client",
    "FeatpickError",
    "FeatureSelector",
    "Findings",
    "InputError",
    "Model",
    "load_model",
    "run",
]

# Imported on first use, so that the command line starts at once.
_MODULES = {
    "Client": "client",
    "FeatpickError": "services.common.errors",
    "FeatureSelector": "transformer",
    "InputError": "services.common.errors",
    "Findings": "findings",
    "Model": "model",
    "load_model": "model",
    "run": "findings",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
