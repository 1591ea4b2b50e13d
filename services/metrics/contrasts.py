"""Paired comparisons of a model with a rival, on the rows where the rival is at its best."""

from dataclasses import dataclass, replace

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.small_counts import is_small, reportable
from featpick.services.metrics.estimates import estimate
from featpick.services.metrics.held_out import ByTest, HeldOutRows
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.results.estimates import Estimate
from featpick.services.results.recommendation import NetBenefit, PairedDifference

_ENOUGH_OF_A_CLASS, _ENOUGH_SHARE = 50, 0.1
_FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Rival:
    predictions: ByTest
    rows: Bools  # those of the cohort on which it is judged
    margin: float | None = None  # given, coming within it is enough; otherwise it must be beaten
    gives_risks: bool = True
    makes_calls: bool = True
    may_be_reversed: bool = False  # its direction was stated, not fitted

    def can_be_judged(self, held_out: HeldOutRows) -> bool:
        """False where its gaps leave a handful of patients, whom any metric would describe."""
        shared = held_out.within(self.rows)
        if len(shared.rows) == len(held_out.rows):
            return int(np.count_nonzero(shared.outcome.sizes)) >= min(2, len(shared.outcome.sizes))
        fewest = shared.outcome.effective_size
        return fewest >= _FEWEST_OF_A_CLASS and not is_small(len(shared.rows))


def best_recorded_rows(cohort: Cohort, features: Ints) -> Bools:
    """The rows that have a whole list, so that its gaps do not count against it.

    Where those are few, rows that lack one of its features are added, then two, and so on, until
    they hold a tenth of the cohort and 50 rows (or half) of every class.
    """
    gaps = np.isnan(cohort.values[:, features[features < cohort.values.shape[1]]]).sum(axis=1)
    needed = np.minimum(_ENOUGH_OF_A_CLASS, cohort.outcome.sizes / 2)
    for allowed in np.unique(gaps):
        rows: Bools = gaps <= allowed
        if rows.mean() >= _ENOUGH_SHARE and (cohort.outcome.take(rows).sizes >= needed).all():
            break
    return rows


def paired_difference(
    held_out: HeldOutRows, ours: ByTest, blind: ByTest | None, rival: Rival, risk: float | None
) -> PairedDifference:
    """Our primary metric minus the rival's.

    `blind` is our model without its missing flags, if it has any, and must beat the rival too.
    A score that runs backwards must be beaten the right way round. `risk` is the threshold for
    net benefit.
    """
    if not rival.can_be_judged(held_out):
        return PairedDifference(difference=Estimate(mean=None), confirmed=False)
    if _is_too_sparse_for_folds(held_out, rival.rows):
        rival = replace(rival, predictions=held_out.pooled(rival.predictions)[1])
        blind = blind and held_out.pooled(blind)[1]
        held_out, ours = held_out.pooled(ours)
    shared = held_out.within(rival.rows)
    counts = [len(shared.rows), len(held_out.rows) - len(shared.rows)]
    ours, theirs = (held_out.narrowed(each, rival.rows) for each in (ours, rival.predictions))
    own, baseline = shared.primary(ours), shared.primary(theirs)
    differences = [own - baseline]
    if blind and rival.margin is None:
        differences.append(shared.primary(held_out.narrowed(blind, rival.rows)) - baseline)
    hurdles = differences
    if rival.may_be_reversed and shared.scorer.primary.chance == 0.5 > baseline.mean:
        reversal = replace(baseline, values=1 - 2 * baseline.values)  # what it would gain by it
        hurdles = [each - reversal for each in differences]
    bound = -(rival.margin or 0)
    benefit = None
    if risk and (rival.gives_risks or rival.makes_calls):
        gains = zip(
            _benefits(shared, ours, risk, True),
            _benefits(shared, theirs, risk, rival.gives_risks),
            strict=True,
        )
        gain = estimate(shared.mean_of([first - second for first, second in gains]))
        benefit = NetBenefit(threshold=risk, gain=gain)
    return PairedDifference(
        rows=reportable(counts)[0],
        recommended=estimate(own, shared.scorer.primary.bounds),
        difference=estimate(differences[0]),
        without_missing_flags=estimate(differences[1]) if differences[1:] else None,
        net_benefit=benefit,
        confirmed=all(each.exceeds(bound, each.critical_value) for each in hurdles),
    )


def _is_too_sparse_for_folds(held_out: HeldOutRows, rows: Bools) -> bool:
    """Whether most rows lack the rival, and a fold is left too few to be measured by itself."""
    if not held_out.folds or rows.mean() >= 0.5:
        return False
    folds = map(held_out.cohort.outcome.take, held_out.within(rows).tests)
    return min(fold.effective_size for fold in folds) < _FEWEST_OF_A_CLASS


def _benefits(tested: HeldOutRows, predictions: ByTest, risk: float, by_risk: bool) -> list[Floats]:
    """Each row's part in the net benefit (Vickers and Elkin, 2006) of acting from this risk on."""
    odds, benefits = risk / (1 - risk), []
    for own, rows in zip(predictions, tested.tests, strict=True):
        cases = tested.scorer.cases(tested.cohort.outcome.take(rows))
        assert cases
        acted_on = own.scores[0, -1] >= np.log(odds) if by_risk else own.calls[0]
        benefits.append(np.where(cases.members, 1, -odds) * cases.weights * acted_on)
    return benefits
