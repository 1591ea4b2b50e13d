"""The kinds of outcome.

A new kind is named here, and gets a module of that name in each folder called `outcomes`.
tests/outcomes/test_every_kind.py names any piece that is still missing.
"""

from typing import Literal, get_args

OutcomeKind = Literal["classes", "continuous", "survival"]
EVERY_OUTCOME = frozenset(get_args(OutcomeKind))

LINEAR_MODELS = {"classes": "logistic", "survival": "cox", "continuous": "linear"}
"""The classifier that stands first among a spec's defaults."""
