"""What ties a length of time to an event, where its name does not."""

import re

import numpy as np

from featpick.services.columns import vocabulary
from featpick.services.columns.name_hints import squashed
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Bools, Floats

EVENTS_SOONER = 0.6  # an AUC
BEYOND_CHANCE = 2.5  # standard errors


def sooner(times: Floats, events: Bools) -> float:
    """The AUC of a short time for the event; 0.5 unless it is beyond chance (Mann and Whitney)."""
    area = float(areas(-times[None], events, np.ones((len(times), 1), np.float32))[0, 0, 0])
    error = np.sqrt((len(times) + 1) / (12 * events.sum() * (~events).sum()))
    return area if area - 0.5 > BEYOND_CHANCE * error else 0.5


def is_customary_pair(time: str, target: str) -> bool:
    """Whether survival analysis pairs the two names, as it does `time` and `status`."""
    pair = f"{squashed(time)} {squashed(target)}"
    return bool(re.fullmatch(vocabulary.TIME_AND_STATUS_PATTERN, pair))
