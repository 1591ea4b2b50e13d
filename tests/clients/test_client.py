import re
from pathlib import Path

import httpx
import pandas as pd
import pytest

import featpick
from featpick.client import (
    AccessError,
    Client,
    ConflictError,
    ExperimentError,
    InputError,
    NotFoundError,
)
from featpick.services.columns.profile import profile_table
from featpick.services.tables.frames import table_from_frame
from tests.clients.ward import QUICK, SLOW, ward
from tests.servers import ADMIN_KEY


class Line(httpx.HTTPTransport):
    """Reaches the service and notes each status, but first loses as many replies as asked."""

    def __init__(self, lose=0):
        super().__init__()
        self.lose, self.statuses = lose, []

    def handle_request(self, request):
        reply = super().handle_request(request)
        self.statuses.append(reply.status_code)
        if len(self.statuses) <= self.lose:
            reply.close()
            raise httpx.ReadError("connection reset")
        return reply


def test_a_frame_gives_the_numbers_of_a_local_run(client, finished):
    remote, local = client.results(finished), featpick.run(ward(), "died", **QUICK)
    assert remote.results.evaluations == local.results.evaluations
    assert [row["feature"] for row in client.features(finished)] == local.features
    assert [row["feature"] for row in client.features(finished, "anova", 2)] == ["lactate", "age"]


def test_a_frame_is_read_as_a_local_run_reads_it(client):
    frame = ward().rename_axis("patient_id")
    frame["floor"] = (frame.index % 3).astype("category")
    frame[2026] = [1.5, "2.5", None, 4] * 100
    frame["admitted"] = pd.date_range("2026-01-01", periods=400)

    uploaded = client.dataset(client.upload(frame))["profile"]

    assert uploaded == profile_table(table_from_frame(frame)).model_dump(mode="json")


def test_a_path_is_uploaded_under_its_file_name(client, tmp_path):
    ward().to_csv(tmp_path / "Süd & Ost.csv", index=False)
    dataset = client.dataset(client.upload(tmp_path / "Süd & Ost.csv"))
    assert (dataset["name"], dataset["rows"]) == ("Süd & Ost.csv", 400)


def test_an_upload_takes_overrides_and_a_dictionary_file(client, tmp_path):
    ward().to_csv(tmp_path / "ward.csv", index=False, sep="|")
    (tmp_path / "meanings.yaml").write_text("age: {unit: a}")
    dataset = client.set_dictionary(
        client.upload(tmp_path / "ward.csv", separator="|"), tmp_path / "meanings.yaml"
    )
    assert (dataset["read"], dataset["dictionary"]["age"]["unit"]) == ({"separator": "|"}, "a")


def test_waiting_shows_progress(client, finished, capsys):
    total = client.wait(finished)["progress"]["total"]
    assert f"{total}/{total}" in capsys.readouterr().err


def test_a_timeout_leaves_the_experiment_to_be_cancelled(client, dataset):
    experiment = client.submit(dataset, "died", **SLOW)
    with pytest.raises(TimeoutError, match=f"{experiment} is still"):
        client.wait(experiment, timeout=0, progress=False)
    with pytest.raises(ConflictError):
        client.results(experiment)

    client.cancel(experiment)

    with pytest.raises(ExperimentError, match="was cancelled"):
        client.wait(experiment, progress=False)


def test_refusals_become_exceptions_with_the_cause(service, client, dataset, key_with):
    with pytest.raises(InputError, match="Did you mean 'died'") as caught:
        client.submit(dataset, "dide")
    assert re.fullmatch(r"422 .*, request \S+", *caught.value.__notes__)
    with pytest.raises(InputError, match="Did you mean 'selectors'"):
        client.submit(dataset, "died", selector=["anova"])
    with pytest.raises(NotFoundError):
        client.ranking("no such?name")
    for key in ("unknown", key_with("rankings:read")):
        with Client(service.url, key, trust_env=False) as other, pytest.raises(AccessError):
            other.dataset(dataset)


def test_a_submission_whose_reply_is_lost_makes_one_experiment(service, dataset):
    line = Line(lose=1)
    with Client(service.url, ADMIN_KEY, transport=line) as client:
        experiment = client.submit(dataset, "died", name="lost reply", **QUICK)
    listed = service.client.get("/experiments").json()["items"]
    assert line.statuses == [202, 202]
    assert [each["id"] for each in listed if each["name"] == "lost reply"] == [experiment]


def test_a_publication_whose_reply_is_lost_is_not_repeated(service, finished):
    with Client(service.url, ADMIN_KEY, transport=Line(lose=1)) as client:
        assert client.publish("once", finished, reason="first", replaces=0)["version"] == 1
        assert len(client.history("once")) == 1


def test_a_publication_replaces_only_the_version_that_it_names(client, finished):
    assert client.preview("named", finished)["replaces"] is None
    for replaces in (0, 1):
        client.publish("named", finished, reason="next", replaces=replaces)
    for replaces in (0, 1):
        with pytest.raises(ConflictError, match="at version 2"):
            client.publish("named", finished, reason="late", replaces=replaces)


def test_a_ranking_is_shared_withdrawn_and_restored(service, client, finished):
    service.client.post("/projects", json={"name": "renal"}).raise_for_status()
    client.publish("lent", finished, reason="first")
    with Client(service.url, ADMIN_KEY, project="renal", trust_env=False) as renal:
        assert renal.rankings() == renal.datasets() == []
        client.set_readers("lent", ["renal"], reason="asked for")
        assert renal.ranking("lent")["version"] == 1
        client.withdraw("lent", reason="The assay changed")
        with pytest.raises(NotFoundError, match="withdrawn: The assay changed"):
            renal.ranking("lent")
    with Client(service.url, ADMIN_KEY, trust_env=False) as colleague:
        assert colleague.make_current("lent", 1, reason="It is back")["version"] == 1


def test_a_ranking_is_downloaded_only_when_it_changes(service, client, finished):
    client.publish("polled", finished, k=1, reason="first")
    line = Line()
    with Client(service.url, ADMIN_KEY, transport=line) as reader:
        versions = [reader.ranking("polled")["version"] for _ in range(2)]
        client.publish("polled", finished, k=2, reason="second")
        versions += [reader.ranking("polled")["version"], reader.ranking("polled", 1)["version"]]
    assert (versions, line.statuses) == ([1, 1, 2, 1], [200, 304, 200, 200])


def test_a_rollback_does_not_undo_a_change_that_the_client_has_not_seen(service, client, finished):
    client.publish("shared", finished, k=1, reason="first")
    with Client(service.url, ADMIN_KEY, trust_env=False) as colleague:
        colleague.publish("shared", finished, k=2, reason="second")
    with pytest.raises(ConflictError):
        client.make_current("shared", 1, reason="stale")

    assert client.ranking("shared")["version"] == 2
    assert client.make_current("shared", 1, reason="informed")["k"] == 1


def test_the_manuals_samples_run(service, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/guide/client.md").read_text()
    monkeypatch.setenv("FEATPICK_URL", service.url)
    monkeypatch.setenv("FEATPICK_KEY", ADMIN_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    names = {}

    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)

    assert names["ranking"]["version"] == 1
    assert names["findings"].features[0] in (tmp_path / "report.html").read_text()
    assert "Did you mean 'target'?" in capsys.readouterr().out


def test_a_local_spec_file_is_submitted_with_the_uploaded_dataset(client, dataset, tmp_path):
    (tmp_path / "s.yaml").write_text("dataset: ward.csv\ntarget: died\nseed: 3\nexclude: [age]")
    experiment = client.submit(dataset, spec=tmp_path / "s.yaml", seed=4, **SLOW)
    client.cancel(experiment)
    spec = client.experiment(experiment)["spec"]
    assert (spec["dataset"], spec["exclude"], spec["seed"]) == (dataset, ["age"], 4)


def test_lost_ids_are_found_in_the_lists(client, dataset, finished, monkeypatch):
    monkeypatch.setattr("featpick.client._PAGE_SIZE", 1)
    newer = client.upload(ward(50))
    k = client.results(finished).evaluations["k"].max()
    assert client.publish("listed", finished, k=k, reason="the longest")["k"] == 3
    ids = [each["id"] for each in client.datasets()]
    assert ids.index(newer) < ids.index(dataset)
    assert finished in [each["id"] for each in client.experiments("succeeded")]
    assert finished not in [each["id"] for each in client.experiments("failed")]
    assert "listed" in [each["name"] for each in client.rankings()]


def test_the_wrong_kind_of_table_is_an_input_error(client, tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        client.upload(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="DataFrame or a path"):
        client.upload(ward().to_numpy())
    with pytest.raises(InputError, match="which `upload` returns"):
        client.submit(ward(), "died")
