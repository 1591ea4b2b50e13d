"""How the recommendation was chosen and scored, in the words of a paper's methods."""

from featpick.services.report import lookups
from featpick.services.report.wording import limits_in_words, listed
from featpick.services.results.document import Results
from featpick.services.results.recommendation import Assessment
from featpick.services.spec.fields import USUAL_K

_SCORING = {
    "nested": "For each test set, the whole choice was made again on inner folds of its training "
    "rows, and that pick was scored on it (nested validation).",
    "bias_corrected": "Each part of the test rows was scored by the pick that the other parts' "
    "scores gave, so no row's own score had a say in its pick. No inner folds were fitted.",
    "later_rows": "The choice used cross-validation on rows before the cutoff alone, and was "
    "scored on the rows after it.",
}


def _among(results: Results) -> str:
    limits = limits_in_words(results)
    return f" Only lists with {limits} were allowed." if limits else ""


def rule_in_words(results: Results, assessed: Assessment) -> str:
    if results.schema_version == 1:
        return _version_1_rule(results)
    gain = f"{results.spec.recommend.margin:g} of {lookups.primary(results).title}"
    text = (
        f"The choice starts from a default selector and classifier, with up to {USUAL_K} features. "
        f"The list grows while a longer one gains more than {gain}, and is cut to the shortest "
        "that loses less than that, each by 1.5 standard errors. Another method "
        f"replaces the default only if it leads by 2.5 standard errors.{_among(results)} "
        f"{_SCORING[assessed.basis]}"
    )
    chosen = results.recommendation
    if chosen is None:
        return f"{text} That score was not shown to beat chance, so nothing is recommended."
    if chosen.nested:
        sizes = listed([f"{k:,}" for k in sorted(set(chosen.nested.sizes))])
        text += f" The lengths of those picks were {sizes}."
    if chosen.basis != "later_rows":
        text += (
            " The features named come from a last ranking on all rows, so the score describes the "
            "procedure that chose them rather than that exact list."
        )
    text += (
        " The final model was refitted on its own features. Selection makes a model too sure of "
        "itself, so its scores are multiplied by the calibration slope of held-out predictions, "
        "drawn towards 1 as far as chance explains the difference."
    )
    return f"{text} Here that shrinkage factor is {chosen.shrinkage_factor:g}."


def _version_1_rule(results: Results) -> str:
    text = (
        "An earlier featpick recommended the shortest list whose mean score"
        f" is within {results.spec.recommend.margin:g} of the best.{_among(results)} The final "
        "model was not shrunk."
    )
    if results.validation.scheme == "time":
        return f"{text} {_SCORING['later_rows']}"
    text += " The features named come from a last ranking on all rows."
    if results.spec.validation.nested:
        text += (
            " For the nested score, that rule was applied to five folds of each split's training "
            "rows, and its pick was scored on the split's test rows."
        )
    return text
