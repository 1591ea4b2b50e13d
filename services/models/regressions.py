"""What stands where logistic regression does, for a time to an event and for a number."""

from featpick.services.models.logistic import Logistic


class Cox(Logistic):
    title = "L2-penalised Cox regression"
    meaning = "Cox regression"
    citation = (
        "Cox DR. Regression models and life-tables. J R Stat Soc B 1972;34:187-220. Efron B. The "
        "efficiency of Cox's likelihood function for censored data. JASA 1977;72:557-565."
    )
    outcomes = frozenset({"survival"})


class Linear(Logistic):
    title = "L2-penalised linear regression"
    meaning = "Linear regression; of the logarithm of the mean, if the outcome is skewed"
    citation = (
        "Hoerl AE, Kennard RW. Ridge regression: biased estimation for nonorthogonal problems. "
        "Technometrics 1970;12:55-67."
    )
    outcomes = frozenset({"continuous"})
