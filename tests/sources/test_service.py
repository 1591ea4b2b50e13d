"""References through the whole service, with its datasets kept in S3."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import NullPool, create_engine

import featpick
from featpick.client import ExperimentError, InputError
from tests.clients.ward import QUICK, ward
from tests.servers import ADMIN_KEY, Serve


def codes_of(patients):
    """Most of those who died have the code R57."""
    random = np.random.default_rng(1)
    in_shock = random.random(len(patients)) < np.where(patients["died"] == "yes", 0.6, 0.1)
    return pd.DataFrame(
        {"patient_id": patients["patient_id"], "code": np.where(in_shock, "R57", "Z00")}
    )


def csv_of(frame):
    return frame.to_csv(index=False).encode()


def test_every_kind_of_reference_works_in_every_field(tmp_path, site, bucket, postgres):
    here = ward().assign(patient_id=[f"h{n}" for n in range(400)])
    there = ward(seed=1).assign(patient_id=[f"t{n}" for n in range(400)])
    codes = codes_of(pd.concat([here, there]))
    exports, home, warehouse = tmp_path / "exports", tmp_path / "home", postgres.new_database()
    exports.mkdir()
    (exports / "codes.csv").write_bytes(csv_of(codes))
    here.to_sql("stays", create_engine(warehouse, poolclass=NullPool), index=False)
    site.pages["/exports/there.csv"] = csv_of(there)
    bucket.put("lake/here.csv", csv_of(here))
    sources = {
        "exports": exports.as_uri(),
        "portal": {
            "url": f"{site.url}/exports",
            "ca_bundle": str(site.ca_bundle),
            "headers": {"Authorization": "Bearer hunter2"},
        },
        "lake": bucket.setting("lake"),
        "warehouse": {"url": warehouse, "views": ["stays"]},
    }

    def fields(codes, external):
        return QUICK | {
            "codes": {"dataset": codes, "key": "patient_id", "code": "code"},
            "validation": {"folds": 5, "external": external},
        }

    expected = featpick.run(here, "died", **fields(codes, there)).results
    assert any("R57" in row.feature for row in expected.rankings["anova"][:3])
    assert expected.evaluations[0].external
    by_reference = fields(f"file://{exports}/codes.csv", f"{site.url}/exports/there.csv")

    with (
        Serve(
            home=home, sources=json.dumps(sources), store=json.dumps(bucket.setting("store"))
        ) as service,
        featpick.Client(service.url, ADMIN_KEY, trust_env=False) as client,
    ):
        for reference in ("sql:warehouse/stays", f"s3://{bucket.name}/lake/here.csv"):
            experiment = client.submit(reference, "died", **by_reference)
            snapshot = client.dataset(client.wait(experiment, progress=False)["dataset"])
            assert snapshot["source"] == reference
            assert client.results(experiment).results.evaluations == expected.evaluations
        assert snapshot["sha256"] == hashlib.sha256(csv_of(here)).hexdigest()
        assert len(site.requests) == 2  # once for each experiment, not for each fold

        outside = f"{site.url}/private/there.csv"
        for refused in (
            {"dataset": outside},
            {"dataset": snapshot["id"], **fields(outside, None)},
            {"dataset": snapshot["id"], "validation": {"external": outside}},
        ):
            with pytest.raises(InputError, match="not under a configured https: source"):
                client.submit(target="died", **refused)
        with pytest.raises(InputError, match="neither an uploaded dataset's id nor a reference"):
            client.submit(str(exports / "codes.csv"), "code")
        with pytest.raises(ExperimentError, match="'portal': the server answered 404"):
            client.wait(client.submit("https:portal/absent.csv", "died"), progress=False)

        client.upload(here)
        stored = [each["id"] for each in service.client.get("/datasets").json()["items"]]
        assert sorted(bucket.keys()) == ["lake/here.csv", *sorted(f"store/{id}" for id in stored)]
        for dataset in stored:
            client.delete_dataset(dataset)
        assert bucket.keys() == ["lake/here.csv"]
        assert [path for path in home.glob("dataset*/**/*") if path.is_file()] == []
        assert "hunter2" not in service.log + service.client.get("/audit").text
