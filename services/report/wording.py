"""How numbers, names and lists are written, the same in the report and on the terminal."""

import re
from collections.abc import Sequence

from featpick.services.results.document import Results
from featpick.services.results.estimates import Estimate
from featpick.services.results.model_tables import CODE_LEVELS
from featpick.services.spec.fields import ALL_FEATURES

ABSENT = "\N{EN DASH}"
ONE_OF_MANY = (
    "Each selector's figure here is one of many that were tried, so the highest are flattered by "
    "luck. It is not the score to quote for a chosen list."
)

# Control characters, and those that reorder or break the text around them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that none can act."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def score(value: float | None, sign: str = "") -> str:
    """To three decimals, or to fewer for an error in a large unit, such as a cost's."""
    if value is None:
        return ABSENT
    return f"{value:{sign}z,.{3 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}"


def measurement(value: float) -> str:
    """To three digits, or whole."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def percent(share: float | None) -> str:
    """A share to the digit that matters; only all or none is 100% or 0%."""
    if share is None:
        return ABSENT
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def amount(value: float) -> str:
    return f"{value:,.2f}".removesuffix(".00")


def quantity(value: float) -> str:
    """A feature's value, which the results have already rounded."""
    return f"{value:.12g}"


def interval(estimate: Estimate, sign: str = "") -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"{score(estimate.low, sign)} to {score(estimate.high, sign)}"


def with_interval(estimate: Estimate, sign: str = "") -> str:
    bounds = interval(estimate, sign)
    return score(estimate.mean, sign) + (f" (95% interval {bounds})" if bounds else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], limit: int = 30) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = [*items[:limit], f"{len(items) - limit:,} more"] if len(items) > limit else items
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def reference_title(results: Results, name: str) -> str:
    return capitalised(reference_in_words(results, name))


def reference_in_words(results: Results, name: str) -> str:
    if name == ALL_FEATURES:
        return "all features"
    if name in results.spec.existing_scores:
        return f"the {name} score"
    return "the clinicians' list" if name == "clinicians" else f"the {name} list"


def limits_in_words(results: Results) -> str:
    """What the user allowed the recommendation; empty if there was no limit."""
    rule = results.spec.recommend
    limits = [f"at most {counted(rule.max_features, 'feature')}"] if rule.max_features else []
    if rule.max_cost is not None:
        limits.append(f"a cost of at most {amount(rule.max_cost)}")
    return listed(limits)


def telling_levels(levels: Sequence[str]) -> Sequence[str]:
    """A code's absence says nothing that its presence does not."""
    return levels[1:] if tuple(levels) == CODE_LEVELS else levels


def validation_in_words(results: Results) -> str:
    validation = results.validation
    if validation.scheme == "folds":
        repeats = f", repeated {validation.repeats} times" if validation.repeats > 1 else ""
        return f"{validation.folds}-fold cross-validation{repeats}"
    rows = counted(validation.test_rows, "row") if validation.test_rows else "the rows"
    if validation.scheme == "time":
        return f"one test on {rows} from after a cutoff in time"
    return f"one test on {rows} held out at random"
