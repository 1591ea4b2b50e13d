"""Writing the report. No library does the same job, so it is timed alone."""

from benchmarks.stages.case import Case, Race, Workload
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.report.html import render_report
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method


def report(workload: Workload) -> Race:
    """Five selectors and two classifiers, like the default, but ones that are quick to run."""
    selectors = ("anova", "variance", "correlation", "information_gain", "cfs")
    spec = Spec(
        target=workload.target,
        selectors=[Method(name=name) for name in selectors],
        classifiers=[Method(name="logistic"), Method(name="naive_bayes")],
    )
    results = run_locally(Experiment(resolve(spec), workload.cohort))
    return Race(ours=lambda: render_report(results), peers={})


CASES = [Case("report", report)]
