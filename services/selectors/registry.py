"""Every selector, by the name that a spec uses. A module is imported when first asked for."""

from featpick.services.selectors.base import Selector
from featpick.services.spec.options import configure
from featpick.services.spec.sections import Method

SELECTORS = {
    "variance": "variance:Variance",
    "anova": "anova:Anova",
    "mutual_information": "mutual_information:MutualInformation",
    "information_gain": "information_gain:InformationGain",
    "correlation": "correlation:Correlation",
    "cfs": "cfs:Cfs",
    "mrmr": "mrmr:Mrmr",
    "relieff": "relieff:Relieff",
    "boruta": "boruta:Boruta",
    "apriori": "apriori:Apriori",
    "lasso": "penalised:Lasso",
    "ridge": "penalised:Ridge",
    "elastic_net": "penalised:ElasticNet",
    "stability": "stability:Stability",
    "rfe": "rfe:Rfe",
    "rfecv": "rfecv:Rfecv",
    "pca": "pca:Pca",
    "pca_loadings": "pca:PcaLoadings",
    "autoencoder": "autoencoder:Autoencoder",
    "forward": "forward:Forward",
    "consensus": "consensus:Consensus",
}


def selector_for(method: Method) -> Selector:
    selector: Selector = configure(method, SELECTORS, "featpick.services.selectors", "selectors")
    return selector
