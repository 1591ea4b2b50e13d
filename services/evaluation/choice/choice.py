"""The rule that picks one arm to recommend, and the arms worth their cost."""

from dataclasses import dataclass

from featpick.services.evaluation.choice.arms import Arm, Arms, Trials
from featpick.services.metrics.classification import ROC_AUC


@dataclass(frozen=True)
class Option:
    arm: Arm
    k: int
    measurements: int
    cost: float
    roc_auc: float


@dataclass(frozen=True)
class Choice:
    picked: Option
    best: Option  # the highest AUC within the user's limits
    among: int


def options(arms: Arms, trials: Trials) -> list[Option]:
    """Every arm that could be published."""
    found = []
    for s in arms.publishable:
        ks = arms.ks[s].tolist()
        bills = [arms.study.measurements.bill(arms.inputs(s, k)) for k in ks]
        for c in range(len(arms.study.classifiers)):
            aucs = arms.sweep(trials, s, c)[:, ROC_AUC].mean.round(6).tolist()
            found += [Option(Arm(s, c, i), k, *bills[i], aucs[i]) for i, k in enumerate(ks)]
    return found


def choose(arms: Arms, trials: Trials) -> Choice | None:
    """The smallest k whose AUC is within the margin of the best; ties go to the higher AUC."""
    limits = arms.study.spec.recommend
    allowed = [
        option
        for option in options(arms, trials)
        if option.k <= (limits.max_features or option.k)
        and (limits.max_cost is None or option.cost <= limits.max_cost + 1e-9)
    ]
    if not allowed:
        return None
    best = max(allowed, key=lambda option: option.roc_auc)
    close = [option for option in allowed if option.roc_auc >= best.roc_auc - limits.margin]
    return Choice(min(close, key=lambda option: (option.k, -option.roc_auc)), best, len(allowed))


def frontier(arms: Arms) -> list[Option]:
    """From the cheapest arm on, each that scores higher than all before it."""
    kept: list[Option] = []
    for option in sorted(options(arms, arms.reported), key=lambda o: (o.cost, -o.roc_auc, o.k)):
        if not kept or option.roc_auc > kept[-1].roc_auc:
            kept.append(option)
    return kept
