import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from featpick.api import examples
from featpick.api.app import RULES
from featpick.api.http.problems import PATTERNS_IN_WORDS
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_to_end
from featpick.services.spec.fields import Spec
from tests.api.harness import bearer, ok, running_api, unique_name
from tests.servers import ADMIN_KEY

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def document(postgres_api):
    """On Postgres, which is the stricter about what a value may hold."""
    schema = schemathesis.openapi.from_dict(ok(postgres_api.anonymous.get("/openapi.json")))
    schema.validate()
    return schema


@pytest.fixture(scope="module")
def existing(postgres_api, products):
    """Real ids, so that generated requests get past the 404."""
    dataset, name = postgres_api.upload(), unique_name()
    experiment = postgres_api.finish(postgres_api.submit(dataset), products.results, products.model)
    ok(postgres_api.publish(name, experiment), 201)
    made = {"datasets": dataset, "experiments": experiment, "rankings": name}
    return made | {"validations": postgres_api.validate(name, dataset)}


def aim_at(existing, case):
    if case.method != "DELETE":
        for parameter in case.path_parameters.keys() & {"id", "name"}:
            case.path_parameters[parameter] = existing[case.path.split("/")[1]]
    if isinstance(case.body, dict) and "experiment" in case.body:
        case.body["experiment"] = existing["experiments"]
    if isinstance(case.body, dict) and "dataset" in case.body:
        case.body["dataset"] = existing["datasets"]


@pytest.mark.parametrize(
    "rule", [rule for rule in RULES if not rule.is_public], ids=lambda rule: rule.action
)
def test_generated_requests_get_no_server_error_and_no_undocumented_reply(
    postgres_api, document, existing, rule
):
    operation = document[rule.path][rule.method]
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @seed(0)
    @settings(
        max_examples=4 if rule.path.endswith("/report") else 12,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.booleans())
    def check(case, at_existing):
        if at_existing:
            aim_at(existing, case)
        response = case.call(base_url=postgres_api.url, headers=bearer(ADMIN_KEY), timeout=120)
        case.validate_response(response, checks=CHECKS)

    check()


def test_the_document_states_each_routes_key_scope_and_problems(sqlite_api):
    paths = ok(sqlite_api.anonymous.get("/openapi.json"))["paths"]
    rollback = paths["/rankings/{name}"]["put"]
    assert rollback["security"] == [{"bearer": []}]
    assert rollback["description"].endswith("Scope: `rankings:publish`.")
    for status in ("401", "403", "404", "412", "422", "428", "429"):
        assert list(rollback["responses"][status]["content"]) == ["application/problem+json"]
    assert "security" not in paths["/health"]["get"]


def test_every_pattern_that_a_request_can_fail_has_words(sqlite_api):
    quoted = re.findall(r'"pattern":(".*?")', sqlite_api.anonymous.get("/openapi.json").text)
    assert set(map(json.loads, quoted)) == set(PATTERNS_IN_WORDS)


def test_every_example_body_works_as_given(tmp_path):
    with running_api(tmp_path) as api:
        paths = ok(api.anonymous.get("/openapi.json"))["paths"]
        shown = {
            f"{method.upper()} {path}": next(iter(operation["requestBody"]["content"].items()))
            for path in paths
            for method, operation in paths[path].items()
            if "requestBody" in operation
        }
        assert shown.keys() == examples.BODIES.keys()
        ids = {"DATASET_ID": "", "EXPERIMENT_ID": ""}
        validation = ""
        for action in examples.BODIES:
            (method, path), (media_type, described) = action.split(), shown[action]
            body = described["example"]
            text = re.sub(
                "|".join(ids),
                lambda name: ids[name[0]],
                body if isinstance(body, str) else json.dumps(body),
            )
            headers = {"Content-Type": media_type} | ({"If-Match": "*"} if method == "PUT" else {})
            url = path.format(id=validation or ids["DATASET_ID"], name="icu")
            reply = api.admin.request(method, url, content=text, headers=headers)
            assert reply.is_success, (action, reply.text)
            if action == "POST /datasets":
                ids["DATASET_ID"] = reply.json()["id"]
            if action == "POST /experiments":
                spec = Spec.model_validate(reply.json()["spec"])
                made = run_to_end(Experiment.open(spec, api.service.blobs.local_path))
                ids["EXPERIMENT_ID"] = api.finish(reply.json()["id"], made.results, made.model)
            if action == "POST /rankings/{name}/validations":
                validation = api.work_on(reply.json()["id"])
