"""Compute processes share one mapped copy of an experiment's cohorts, and leave none behind."""

import io
import os
import pickle
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.spec.fields import Spec
from featpick.services.store.files import disk, scratch
from featpick.worker import shared_cohorts
from featpick.worker.mapped_records import read_mapped
from featpick.worker.shared_cohorts import SharedCohorts
from tests.events.ward import LONG, icu
from tests.folds import cohort_of
from tests.queue.stack import LONGER, Stack, numbers, paused
from tests.servers import wait_for

QUICK = {"selectors": ["anova"], "k": [2], "validation": {"holdout": 0.3}}


def ward(seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 3)).round(2)
    return pd.DataFrame(x, columns=["a", "b", "c"]).assign(
        stay=np.arange(300) + 300 * seed,
        unit=rng.choice(["medical", "surgical", "cardiac"], 300),
        admitted=pd.date_range("2020-01-01", periods=300),
        years=rng.exponential(3, 300),
        died=(x[:, 0] + rng.logistic(size=300) > 0).astype(int),
    )


def outputs(experiment):
    done = {}
    for step in experiment.steps:
        done[step.key] = experiment.run_step(step.key, done)
    return numbers(experiment.results(done).model_dump())


def never():
    raise AssertionError("the cohort was read again")


def small():
    return [cohort_of(np.arange(40.0).reshape(20, 2), np.arange(20) % 2)]


@pytest.mark.parametrize(
    "fields",
    [
        {
            "target": "died",
            "outcome": "classes",
            "codes": {"dataset": "codes", "key": "stay", "code": "code"},
            "subgroups": ["b", "unit"],
            "existing_scores": {"old": {"column": "c"}},
            "validation": {"holdout": 0.3, "external": "other"},
        },
        {
            "target": "died",
            "follow_up": "years",
            "validation": {"time": {"column": "admitted", "cutoff": date(2020, 8, 1)}},
        },
        {"target": "a", "validation": {"group": "unit"}},
        {
            "target": "died",
            "dataset": "stays",
            "events": [{"dataset": "labs", **LONG}],
            "predict_at": [600, 1440],
        },
    ],
    ids=["classes", "survival", "continuous", "events"],
)
def test_a_second_process_reads_no_table_and_gets_the_same_results(fields, tmp_path):
    codes = pd.DataFrame({"stay": np.arange(0, 600, 4), "code": np.resize(["I10", "E11"], 150)})
    tables = dict(
        zip(("stays", "labs"), icu(200), strict=True), main=ward(), other=ward(1), codes=codes
    )
    spec = Spec.model_validate(QUICK | {"dataset": "main"} | fields)
    first, second = SharedCohorts(tmp_path, "job"), SharedCohorts(tmp_path, "job")
    Experiment.open(spec, tables.get, first.obtain)
    shared = Experiment.open(spec, lambda _: never(), second.obtain)
    assert outputs(shared) == outputs(Experiment.open(spec, tables.get))


def test_the_file_is_private_and_lasts_while_anyone_holds_it(tmp_path):
    first, second, third = (SharedCohorts(tmp_path, "job") for _ in range(3))
    [mine], [theirs] = first.obtain(small), second.obtain(never)
    one, other = tmp_path.glob("*.arrays")
    assert one.samefile(other)
    assert stat.S_IMODE(one.stat().st_mode) == 0o600
    mine.values[0, 0] = 99
    assert theirs.values[0, 0] == 0
    assert theirs.values.flags.f_contiguous

    first.release()
    scratch.remove_abandoned(tmp_path)
    assert third.obtain(never)[0].values[0, 0] == 0
    second.release()
    third.release()
    assert not any(tmp_path.iterdir())


def test_experiments_do_not_see_each_others_cohorts(tmp_path):
    held = SharedCohorts(tmp_path, "job")
    held.obtain(small)
    assert SharedCohorts(tmp_path, "job2").obtain(list) == []


def test_of_several_that_race_one_reads(tmp_path):
    start, reads = threading.Barrier(4), []

    def obtain(shared):
        start.wait()
        return shared.obtain(lambda: reads.append(1) or small())[0].values.sum()

    with ThreadPoolExecutor(4) as pool:
        racers = [SharedCohorts(tmp_path, "job") for _ in range(4)]
        assert list(pool.map(obtain, racers)) == [780] * 4
    assert reads == [1]


def test_a_frozen_reader_is_not_waited_for_without_end(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_cohorts, "_PATIENCE_SECONDS", 0.1)
    frozen, other = SharedCohorts(tmp_path, "job"), SharedCohorts(tmp_path, "job")
    assert frozen.obtain(lambda: other.obtain(small))[0].values.sum() == 780


@pytest.mark.parametrize("lacking", ["room", "links"])
def test_a_cohort_that_cannot_be_shared_stays_in_memory(lacking, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    if lacking == "room":
        monkeypatch.setattr(disk, "MIN_FREE_BYTES", 2**60)
    else:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    shared = SharedCohorts(tmp_path, "job")
    assert shared.obtain(small)[0].values.sum() == 780
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("os", "mkdir"),
        ("featpick.services.store.files.folder_store", "os.mkdir"),
        ("featpick.services.store.files.folder_store", "_private_folder"),
        ("featpick.services.store.files.folder_store", "FolderStore"),
        ("featpick.services.store.files.folder_store", "Path"),
    ],
)
def test_a_file_that_names_anything_but_data_is_refused(module, name, tmp_path):
    named = f"\x80\x04c{module}\n{name}\n.".encode("latin-1")
    assert callable(pickle.load(io.BytesIO(named)))
    (tmp_path / "forged").write_bytes(named + bytes(8))
    with pytest.raises(pickle.UnpicklingError, match="not one of featpick's data classes"):
        read_mapped(tmp_path / "forged")


def test_two_workers_map_one_file_and_leave_nothing_when_killed_or_cancelled(
    tmp_path, cohort_file, undisturbed
):
    folder = tmp_path / "datasets" / ".scratch"

    def links():
        return list(folder.glob("*.arrays"))

    with Stack(tmp_path, distributed=False, workers=2, lease_seconds=8) as stack:
        dataset = stack.upload(cohort_file)
        long = stack.submit(dataset, LONGER | {"validation": {"folds": 10, "repeats": 10}})
        wait_for(lambda: len(links()) == 2, interval=0.005)
        with paused(stack.computers()):
            mapped = [
                os.stat(each.path).st_ino
                for process in stack.computers()
                for each in process.memory_maps()
                if each.path.endswith(".arrays")
            ]
            assert mapped == [links()[0].stat().st_ino] * 2
            stack.call("POST", f"/experiments/{long}/cancel")
        wait_for(lambda: not links())

        job = stack.submit(dataset, LONGER)
        with stack.mid_job(job):
            for process in stack.computers():
                process.kill()
        assert numbers(stack.results(job)) == undisturbed
        assert not links()
