import json

import pytest

from featpick.services.evaluation.running.local import run_experiment
from featpick.services.spec.fields import Spec
from tests.queue.stack import LONGER, numbers, write_cohort


@pytest.fixture(scope="session")
def cohort_file(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("exports") / "cohort.csv")


@pytest.fixture(scope="session")
def undisturbed(cohort_file):
    """The numbers of LONGER, computed in this process."""
    results = run_experiment(Spec(**LONGER, dataset=str(cohort_file)))
    return numbers(json.loads(results.model_dump_json()))
