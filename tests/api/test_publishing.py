"""What publishing replaces, withdraws and withholds."""

import typing

import pytest
from pydantic import BaseModel
from sqlalchemy import text

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.evaluation.running.local import run_experiment
from featpick.services.results.estimates import Estimate
from featpick.services.results.recommendation import PairedDifference
from featpick.services.spec.base import Cell
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.store.publishing.withholding import WITHHELD, without_cell_values
from tests.api.harness import SPEC, cohort, ok, problem, unique_name


@pytest.fixture
def name():
    return unique_name()


def versions(api, name):
    return [each["version"] for each in api.every_item(f"/rankings/{name}/versions")]


def refusal(response, status):
    problem(response, status)
    return response.json()["code"]


def test_a_publication_replaces_only_what_its_sender_has_seen(api, finished, name):
    assert refusal(api.publish(name, finished, {"If-Match": "*"}), 412) == "stale"
    first = api.publish(name, finished, {"If-None-Match": "*"})
    seen = {"If-Match": first.headers["etag"]}
    assert ok(api.publish(name, finished, seen), 201)["provenance"]["replaces"] == 1
    for stale in (seen, {"If-None-Match": "*"}):
        assert "version 2, published by admin" in problem(api.publish(name, finished, stale), 412)
    assert versions(api, name) == [2, 1]


def test_a_retry_gets_the_original_whatever_has_happened_since(api, finished, name):
    once = {"Idempotency-Key": "once", "If-None-Match": "*"}
    first = api.publish(name, finished, once)
    assert "different request" in problem(api.publish(name, finished, once, k=1), 422)
    colleague = api.headers("rankings:publish") | {"Idempotency-Key": "once"}
    assert ok(api.publish(name, finished, colleague), 201)["version"] == 2
    api.admin.delete(f"/experiments/{finished}")
    retry = api.publish(name, finished, once)
    assert (retry.status_code, retry.content) == (201, first.content)
    assert ok(api.admin.get(f"/rankings/{name}"))["version"] == 2


def test_a_name_that_differs_only_in_case_is_refused(api, finished, name):
    ok(api.publish(name, finished), 201)
    preview = api.admin.post(f"/rankings/{name.upper()}/preview", json={"experiment": finished})
    for reply in (api.publish(name.upper(), finished), preview):
        assert (refusal(reply, 409), reply.json()["ranking"]) == ("name_differs_in_case", name)


def test_another_outcome_replaces_a_ranking_only_once_it_has_been_shown(sqlite_api, found, name):
    api, dataset = sqlite_api, sqlite_api.upload()
    ok(api.publish(name, api.finish(api.submit(dataset), found)), 201)
    opposite = found.model_copy(
        update={"dataset": found.dataset.model_copy(update={"positive": "0"})}
    )
    rows = [{"column": "age", "at_least": -2}]
    survived = api.finish(api.submit(dataset, positive=0, rows=rows), opposite)
    for headers in ({}, {"If-Match": "*"}):
        assert refusal(api.publish(name, survived, headers), 409) == "other_outcome"

    preview = ok(api.admin.post(f"/rankings/{name}/preview", json={"experiment": survived}))
    assert (preview["replaces"]["version"], preview["ranking"]["version"]) == (1, 2)
    assert preview["suspected_leaks"] == ["score"]
    assert versions(api, name) == [1]

    ok(api.publish(name, survived, {"If-Match": preview["replaces"]["etag"]}), 201)
    diff = ok(api.admin.get(f"/rankings/{name}/diff?from=1"))
    assert diff == preview["diff"]
    assert (diff["after"]["positive"], diff["after"]["row_filter"]) == (
        "0",
        ["'age' is at least -2"],
    )
    assert "suspected_leak" in [warning["code"] for warning in diff["after"]["warnings"]]
    outcomes, rules = diff["unlike"]
    assert "different outcomes" in outcomes
    assert "different rules" in rules
    assert ok(api.admin.get(f"/rankings/{name}/diff?from=2"))["unlike"] == []


def test_a_withdrawn_ranking_is_served_nowhere_until_it_is_restored(api, finished, name):
    path = f"/rankings/{name}"
    published = api.publish(name, finished)

    def served():
        with api.service.database.read() as session:
            query = text("SELECT 1 FROM published_rankings WHERE name = :name AND is_current")
            in_sql = session.scalar(query, {"name": name}) is not None
        listed = name in [each["name"] for each in api.every_item("/rankings")]
        [version] = api.every_item(f"{path}/versions")
        return {api.admin.get(path).is_success, in_sql, listed, version["current"]}

    def withdraw(**headers):
        return api.admin.post(f"{path}/withdrawal", json={"reason": "New assay"}, headers=headers)

    assert served() == {True}
    problem(withdraw(**{"If-Match": '"other"'}), 412)
    state, again = ok(withdraw()), ok(withdraw())
    assert served() == {False}
    held = {"If-None-Match": published.headers["etag"]}
    assert "withdrawn: New assay" in problem(api.admin.get(path, headers=held), 410)
    assert state == again == ok(api.admin.get(f"{path}/state"))
    assert state in api.every_item("/rankings", withdrawn=True)
    assert api.admin.get(f"{path}/versions/1").content == published.content
    assert refusal(api.publish(name, finished), 409) == "withdrawn"

    ok(
        api.admin.put(
            path, json={"version": 1, "reason": "Back"}, headers={"If-Match": state["etag"]}
        )
    )
    assert served() == {True}
    history = [(move["action"], move["reason"]) for move in api.every_item(f"{path}/history")]
    assert history == [("restore", "Back"), ("withdraw", "New assay"), ("publish", "approved")]


def test_a_set_can_be_published_when_none_is_within_max_cost(sqlite_api, found, name):
    warnings = [Notice(code="nothing_within_limits", message="Raise `max_cost`.")]
    too_dear = found.model_copy(update={"recommendation": None, "warnings": warnings})
    experiment = sqlite_api.finish(sqlite_api.submit(sqlite_api.upload()), too_dear)
    for choice in ({}, {"selector": "anova"}):
        assert "max_cost" in problem(sqlite_api.publish(name, experiment, **choice), 422)
    published = ok(sqlite_api.publish(name, experiment, selector="anova", k=2), 201)
    assert (published["k"], published["evidence"]["recommended"]) == (2, False)


def test_no_record_number_is_stored_with_a_version_or_served_to_its_readers(sqlite_api, name):
    api = sqlite_api
    dataset = api.upload(cohort().assign(RecordID=[f"MRN-{7000 + row}" for row in range(400)]))
    rows = [{"column": "RecordID", "not_in": each} for each in (["MRN-7013"], "MRN-absent")]
    experiment = api.submit(dataset, rows=rows, missing_values=["MRN-7014"], selectors=["anova"])
    spec = Spec.model_validate(ok(api.admin.get(f"/experiments/{experiment}"))["spec"])
    api.finish(
        experiment,
        run_experiment(spec.with_datasets(lambda id: str(api.service.blobs.local_path(id)))),
    )
    published = ok(api.publish(name, experiment, selector="anova", k=2), 201)
    assert published["provenance"]["spec"]["rows"][0]["not_in"] == WITHHELD
    assert "unmatched_value" in str(published["evidence"]["warnings"])
    diff = ok(api.admin.get(f"/rankings/{name}/diff?from=1"))
    assert diff["after"]["row_filter"] == ["'RecordID' is none of (withheld)"] * 2
    with api.service.database.read() as session:
        stored = session.execute(
            text("SELECT * FROM ranking_versions WHERE name = :n"), {"n": name}
        ).one()
    assert "MRN-" not in f"{published} {diff} {tuple(stored)}"
    with pytest.raises(InputError):
        validated(Spec, published["provenance"]["spec"])


@pytest.mark.parametrize(
    ("fields", "withheld"),
    [
        ({"rows": [{"column": "ward", "in": [132539]}]}, True),
        ({"rows": [{"column": "serial", "at_least": 132539, "at_most": 132539}]}, True),
        ({"rows": [{"column": "RecordID", "at_most": 132539}]}, True),
        ({"validation": {"time": {"column": "patient_id", "cutoff": 132539}}}, True),
        ({"dictionary": {"ward": {"levels": {"132539": "Bed 4"}}}}, True),
        ({"not_missing": [132539]}, True),
        ({"rows": [{"column": "platelets", "at_least": 132539}]}, False),
    ],
)
def test_a_value_goes_with_the_hash_that_would_give_it_away_but_a_cut_off_stays(fields, withheld):
    given = {"spec": Spec(**SPEC | fields).model_dump(mode="json"), "spec_sha256": "hash"}
    served = without_cell_values(given)
    assert ("132539" not in str(served), served["spec_sha256"] is None) == (withheld, withheld)
    assert without_cell_values(served) == served


def fields_of_cells(annotation, path=""):
    if set(typing.get_args(Cell)) <= set(typing.get_args(annotation)):
        return {path}
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        parts = {
            f"{path}.{name}": field.annotation for name, field in annotation.model_fields.items()
        }
        return {found for at, part in parts.items() for found in fields_of_cells(part, at)}
    return {found for part in typing.get_args(annotation) for found in fields_of_cells(part, path)}


def test_each_field_of_the_spec_that_takes_cells_has_been_decided_on():
    """A new one must be withheld in `withholding.py`, or be listed here as safe to publish."""
    withheld = {
        ".rows.in_",
        ".rows.not_in",
        ".missing_values",
        ".not_missing",
        ".dictionary.missing",
    }
    the_outcome = {".positive", ".classes", ".competing"}
    assert fields_of_cells(Spec) - the_outcome == withheld


def test_every_output_quotes_the_one_score_and_any_other_set_names_its_basis(api, found, name):
    honest = Estimate(mean=0.611, low=0.55, high=0.67)
    best = found.recommendation
    outside = PairedDifference(difference=Estimate(mean=-0.002), confirmed=False)
    contrasts = [
        each.model_copy(update={"confirmed": True, "external": outside}) for each in best.contrasts
    ]
    assessed = {"metrics": best.metrics | {"roc_auc": honest}, "contrasts": contrasts}
    validation = found.validation.model_copy(update={"external": found.dataset})
    found = found.model_copy(
        update={"recommendation": best.model_copy(update=assessed), "validation": validation}
    )
    experiment = api.finish(api.submit(api.upload()), found)
    own = {"selector": best.selector, "classifier": best.classifier, "k": best.k}
    for choice in ({}, own):
        evidence = ok(api.publish(name, experiment, **choice), 201)["evidence"]
        assert (evidence["metrics"]["roc_auc"], evidence["basis"]) == (dict(honest), "nested")
        assert evidence["contrasts"] == [each.model_dump() for each in contrasts]
        assert (evidence["recommended"], evidence["selection_biased"]) == (True, False)
    summary = ok(api.admin.get(f"/experiments/{experiment}"))["summary"]
    assert summary["score"] == dict(honest)
    assert summary["verdict"] == "Not shown to beat bedside, on the external data."
    queries = [
        "score, basis FROM experiment_overview WHERE experiment_id = :id AND roc_auc = score",
        "metric_score, basis FROM published_rankings WHERE name = :name AND roc_auc = metric_score",
        "mean, basis FROM evaluation_metrics WHERE experiment_id = :id AND metric = 'roc_auc' "
        "AND selector = :selector AND classifier = :classifier AND k = :k",
    ]
    with api.service.database.read() as session:
        for query in queries:
            rows = session.execute(
                text(f"SELECT DISTINCT {query}"), own | {"id": experiment, "name": name}
            )
            assert rows.all() == [(0.611, "nested")]

    other = ok(api.publish(name, experiment, selector="variance", k=2), 201)["evidence"]
    assert (other["basis"], other["selection_biased"], other["contrasts"]) == (
        "one_of_many",
        True,
        [],
    )
    assert (
        ok(api.publish(name, experiment, reference="bedside"), 201)["evidence"]["basis"]
        == "fixed_list"
    )
    assert "different bases" in str(ok(api.admin.get(f"/rankings/{name}/diff?from=1"))["unlike"])
