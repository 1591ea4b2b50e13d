from pathlib import Path

import pytest

from featpick.services.spec.fields import Spec
from featpick.services.store.sql import changes
from tests.api.harness import SPEC, cohort, csv, running_api


@pytest.fixture(autouse=True)
def short_lease(monkeypatch):
    """Every publication waits one lease."""
    monkeypatch.setattr(changes, "LEASE_SECONDS", 0.03)


@pytest.fixture(scope="session")
def sqlite_api(tmp_path_factory):
    with running_api(tmp_path_factory.mktemp("api")) as api:
        yield api


@pytest.fixture(scope="session")
def postgres_api(tmp_path_factory, postgres):
    with running_api(tmp_path_factory.mktemp("api"), database_url=postgres.new_database()) as api:
        yield api


@pytest.fixture(params=["sqlite", "postgres"])
def api(request):
    """A service on each database. Tests share it, so each makes its own keys and rankings."""
    return request.getfixturevalue(f"{request.param}_api")


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    """The real results and model of `SPEC` on `cohort()`."""
    from featpick.services.evaluation.running.experiment import Experiment
    from featpick.services.evaluation.running.local import run_to_end

    path = tmp_path_factory.mktemp("cohort") / "cohort.csv"
    path.write_bytes(csv(cohort()))
    return run_to_end(Experiment.open(Spec.model_validate(SPEC | {"dataset": str(path)}), Path))


@pytest.fixture(scope="session")
def found(products):
    return products.results


@pytest.fixture
def finished(api, products):
    return api.finish(api.submit(api.upload()), products.results, products.model)
