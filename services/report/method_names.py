"""Each selector and classifier in a clinician's words, and as a paper would name it."""

SELECTOR_MEANINGS = {
    "variance": "The features that vary most, whatever the outcome; a baseline",
    "anova": "The features whose averages differ most between the classes",
    "mutual_information": "What each feature alone says about the outcome, in any pattern",
    "information_gain": "What each feature alone, cut into bands, says about the outcome",
    "correlation": "The features most correlated with the outcome",
    "cfs": "Features related to the outcome but not to each other",
    "apriori": "The commonest items, whatever the outcome",
    "lasso": "A regression that admits features one by one as its penalty eases",
    "ridge": "A regression that shrinks every weight; the largest rank first",
    "elastic_net": "A regression between lasso and ridge, gentler on related features",
    "rfe": "Drops the weakest feature of a logistic model, again and again",
    "rfecv": "Drops the weakest feature again and again, and tests where to stop",
    "pca": "Blends all the features into components, so every one must be measured",
    "pca_loadings": "The features that weigh most in the leading components",
    "autoencoder": "The features that a neural network needs to rebuild the rest",
    "forward": "Adds whichever feature helps most, given those already chosen",
    "consensus": "The average rank given by several selectors",
}

CLASSIFIER_MEANINGS = {
    "logistic": "Logistic regression",
    "additive": "Logistic regression in which each feature's effect may curve",
    "boosting": "Many small decision trees, each correcting the last",
    "mlp": "A neural network",
    "naive_bayes": "Combines the features as if they were independent",
    "tree": "One decision tree",
    "svm_linear": "A support vector machine with a straight boundary",
    "svm_rbf": "A support vector machine with a curved boundary",
}

FORMAL_NAMES = {
    "anova": "one-way analysis of variance",
    "apriori": "Apriori",
    "cfs": "correlation-based feature selection",
    "ridge": "ridge regression",
    "rfe": "recursive feature elimination",
    "rfecv": "cross-validated recursive feature elimination",
    "pca": "principal component analysis",
    "pca_loadings": "principal component loadings",
    "forward": "forward selection by score test",
    "consensus": "mean rank over selectors",
    "logistic": "L2-penalised logistic regression",
    "additive": "a penalised additive logistic model",
    "boosting": "gradient-boosted trees",
    "mlp": "a multilayer perceptron",
    "naive_bayes": "naive Bayes",
    "tree": "a decision tree",
    "svm_linear": "a linear support vector machine",
    "svm_rbf": "a radial-kernel support vector machine",
}
