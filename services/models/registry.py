"""Every classifier, by the name that a spec uses. A module is imported when first asked for."""

from featpick.services.models.base import Classifier
from featpick.services.spec.options import configure
from featpick.services.spec.sections import Method

CLASSIFIERS = {
    "logistic": "logistic:Logistic",
    "cox": "regressions:Cox",
    "linear": "regressions:Linear",
    "additive": "additive:Additive",
    "boosting": "boosting:Boosting",
    "mlp": "mlp.classifier:Mlp",
    "score_card": "score_card.classifier:ScoreCard",
    "naive_bayes": "naive_bayes:NaiveBayes",
    "tree": "tree:Tree",
    "svm_linear": "svm_linear:SvmLinear",
    "svm_rbf": "svm_rbf:SvmRbf",
}


def classifiers_of(kind: str) -> list[str]:
    """The names of those that serve this kind of outcome."""
    return [name for name in CLASSIFIERS if kind in classifier_for(Method(name=name)).outcomes]


def classifier_for(method: Method) -> Classifier:
    classifier: Classifier = configure(
        method, CLASSIFIERS, "featpick.services.models", "classifiers"
    )
    return classifier
