"""Every classifier, by the name that a spec uses. A module is imported when first asked for."""

from featpick.services.models.base import Classifier
from featpick.services.spec.fields import Method
from featpick.services.spec.options import configure

CLASSIFIERS = {
    "logistic": "logistic:Logistic",
    "additive": "additive:Additive",
    "boosting": "boosting:Boosting",
    "mlp": "mlp.classifier:Mlp",
    "naive_bayes": "naive_bayes:NaiveBayes",
    "tree": "tree:Tree",
    "svm_linear": "svm_linear:SvmLinear",
    "svm_rbf": "svm_rbf:SvmRbf",
}


def classifier_for(method: Method) -> Classifier:
    classifier: Classifier = configure(
        method, CLASSIFIERS, "featpick.services.models", "classifiers"
    )
    return classifier
