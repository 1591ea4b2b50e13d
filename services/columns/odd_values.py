"""Name the values that are kept although they lie apart from the rest."""

from collections.abc import Sequence

import numpy as np

from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words, is_small
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.lines import as_yaml
from featpick.services.tables.numbers import spell_number

_FEWEST_ROWS = 20
_WILD_SPREADS = 4
_OTHER_SCALE = 3  # the ratio across the gap


def odd_value_notices(feature: FeatureDefinition, values: Floats, sample: Floats) -> list[Notice]:
    """`sample` is ascending, and holds all of `values` or enough of them and the two extremes."""
    name, rows = feature.name, len(sample)
    if rows < _FEWEST_ROWS:
        return []
    trimmed = max(2, rows // 100)
    first, last = sample.item(trimmed), sample.item(rows - 1 - trimmed)
    kept = -np.inf, np.inf
    notices = []
    if _has_a_wide_gap(sample):
        spread = Spread.of_ascending(sample)
        kept = -_last_before_cluster(-spread), min(_last_before_cluster(spread), _last_step(spread))
    if kept == (-np.inf, np.inf):
        kept = _main_scale(sample)
    if kept != (-np.inf, np.inf):
        for apart in (values < kept[0], values > kept[1]):
            if apart.any():
                rest = values[(values >= kept[0]) & (values <= kept[1])]
                notices.append(_cluster(feature, values[apart], rest))
    reach = _WILD_SPREADS * (last - first)
    low, high = max(sample.item(0), kept[0]), min(sample.item(-1), kept[1])
    if reach and (low < first - reach or high > last + reach):
        wild = ((values < first - reach) | (values > last + reach)) & (values >= low)
        message = (
            f"In {name!r}, {count_in_words(int(np.count_nonzero(wild & (values <= high))))} values "
            "lie far outside the range of the rest. They were kept; check that they are real."
        )
        notices.append(Notice(code="wild_values", feature=name, message=message))
    return notices


def missing_line(feature: FeatureDefinition, code: float) -> str:
    """The spec line that makes a number missing in one column alone.

    It repeats the codes that were guessed, since declaring any stops the guessing.
    """
    return codes_line(feature.name, sorted({code, *feature.missing_codes}))


def codes_line(name: str, codes: Sequence[float | str] = ()) -> str:
    """The spec line that declares all of a column's codes for "not recorded"."""
    listed = ", ".join(
        as_yaml(code) if isinstance(code, str) else spell_number(code) for code in codes
    )
    return f"dictionary: {{{as_yaml(name)}: {{missing: [{listed}]}}}}"


def _has_a_wide_gap(sample: Floats) -> bool:
    """A quick test that most columns fail: whether any gap could detach a cluster."""
    rows, at = len(sample), sample.item
    if rows <= _FEWEST_ROWS + 2:
        return False
    gaps = sample[3:-2] - sample[2:-3]
    widest, middle = gaps.item(gaps.argmax()), 0.7 * (at(3 * rows // 4) - at(rows // 4))
    if widest <= middle:
        return False
    ends_in_a_spike = at(0) == at(4) or at(-1) == at(-5)
    return bool(ends_in_a_spike or 2 * widest > at(-3) - at(2) or gaps[8:-8].max() > middle)


def _last_before_cluster(spread: Spread) -> float:
    """The highest value below a gap that no tail would leave, with three rows or more beyond it."""
    if spread.distinct <= FEW_VALUES:
        return np.inf
    below, gaps = spread.counts.cumsum(), np.diff(spread.values)
    total = below[-1]
    usual = gaps[(2 * below[:-1] >= total) & (total - below[:-1] > 2)]
    lower, upper = spread.at(total // 4, 3 * total // 8)  # these lie in the rest's middle half
    for widest in np.sort(usual[usual > upper - lower])[:-4:-1]:
        last = int(np.flatnonzero(gaps == widest)[-1])
        rest, beyond = spread[: last + 1], spread[last + 1 :]
        rows, size = rest.recorded, beyond.recorded
        if rest.distinct <= FEW_VALUES or size < 3 or rows <= max(size, _FEWEST_ROWS):
            continue
        lower, upper, outer = rest.at(rows // 4, 3 * rows // 4, rows - 11)
        tail = max(rest.values[-1] - outer, rest[-4:].width)
        is_spike = beyond.counts.max() > max(4, size / 2)
        if is_spike and not is_small(size) and size > 3 * rest.counts[-10:].mean():
            needed = max(upper - lower, 3 * np.median(np.diff(rest.values[-10:])))
        elif is_spike:
            needed = max(upper - lower, 1.25 * tail)
        else:
            needed = (
                max(rest.width, beyond.width) if is_small(size) else 2 * max(upper - lower, tail)
            )
        if widest > needed:
            return float(rest.values[-1])
    return np.inf


def _last_step(spread: Spread) -> float:
    """The top of a short scale, as of 1 and 2, if a minority of the rows lie well beyond it."""
    if not (2 < spread.distinct <= FEW_VALUES and spread.values[0] in (0, 1) and spread.is_whole):
        return np.inf
    steps = int(np.argmax(np.diff(spread.values) > 1)) + 1
    scale, beyond = spread[:steps], spread[steps:]
    if steps < 2 or beyond.distinct > 2 or beyond.values[0] < scale.values[-1] + 3:
        return np.inf
    is_a_spike = not is_small(beyond.recorded) and 4 * beyond.recorded < spread.recorded
    return float(scale.values[-1]) if is_a_spike else np.inf


def _main_scale(sample: Floats) -> tuple[float, float]:
    """The range of most of the values, if the rest are on another scale, as in another unit."""
    inner = sample[FEW_VALUES:-FEW_VALUES]
    if len(inner) > 1 and 0 < _OTHER_SCALE * inner.item(0) < inner.item(-1):
        ratios = inner[1:] / inner[:-1]
        if ratios.item(last := int(ratios.argmax())) > _OTHER_SCALE:
            lower, upper = np.split(sample, [FEW_VALUES + last + 1])
            if min(Spread.of_ascending(side).distinct for side in (lower, upper)) > FEW_VALUES:
                return (-np.inf, lower[-1]) if len(lower) > len(upper) else (upper[0], np.inf)
    return -np.inf, np.inf


def _cluster(feature: FeatureDefinition, apart: Floats, rest: Floats) -> Notice:
    """A cluster of under 11 rows is not located, since that would give a patient's value away."""
    spread, usual = Spread.of(apart), float(np.median(rest))
    spike, middle = float(spread.values[spread.counts.argmax()]), float(np.median(apart))
    where, advice, remedy = "", "check that they are real and in the same unit.", None
    if 2 * spread.counts.max() > len(apart) and not is_small(spread.counts.max()):
        remedy = missing_line(feature, spike)
        where = f" at {spell_number(spike)}"
        advice = f"if that stands for 'not recorded', add `{remedy}` to the spec."
    elif not is_small(len(apart)):
        where = f" near {float(f'{middle:.2g}'):g}"
        colder, warmer = sorted((usual, middle))
        if abs(1.8 * colder + 32 - warmer) < 3:
            advice = "Fahrenheit may be mixed with Celsius, so convert them to one unit."
    message = (
        f"In {feature.name!r}, a cluster of {count_in_words(len(apart))} values{where} lies far "
        f"{'above' if middle > usual else 'below'} the rest, which are near "
        f"{float(f'{usual:.2g}'):g}. They were kept; {advice}"
    )
    return Notice(code="detached_cluster", feature=feature.name, message=message, remedy=remedy)
