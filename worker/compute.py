"""What runs in a compute process: one task at a time, and never the database.

It lives between tasks, so libraries are imported and an experiment's data are read only once.
"""

import gc
import hashlib
import os
import time

from featpick.services.columns.definitions import MAIN
from featpick.services.columns.profile import profile_table
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.events.engine import FOLDER_SETTING
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.validation import validate
from featpick.services.spec.events import named_tables
from featpick.services.spec.fields import Spec
from featpick.services.store import sources
from featpick.services.store.data.dataset_reading import CUT_FOR, cut_for
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.jobs.results import ResultRows
from featpick.services.store.jobs.tasks import Claim, Snapshot
from featpick.services.store.jobs.validations import Found
from featpick.services.store.settings import Settings
from featpick.services.tables.reading import read_table
from featpick.services.tables.unread import unread
from featpick.worker.event_data import bounds_for, open_experiment, profile_of_events
from featpick.worker.messages import Done, Fault, Run
from featpick.worker.shared_cohorts import SharedCohorts


class TaskRunner:
    """Runs tasks, keeping one experiment's data and finished steps' outputs between them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._blobs = open_blob_store(settings)
        # A container keeps its temporary folder in memory, which is no place to spill to.
        os.environ.setdefault(FOLDER_SETTING, str(self._blobs.scratch_dir))
        self._experiment: Experiment | None = None
        self._shared: SharedCohorts | None = None
        self._outputs: dict[str, bytes] = {}
        resolve(Spec(target="any"))  # imports the default methods before a job waits for them

    def run(self, run: Run) -> Done | Fault:
        try:
            return self._run(run)
        except Exception as error:
            return Fault.of(error)

    def forget(self) -> Done:
        self._experiment, self._outputs = None, {}
        gc.collect()
        if self._shared:
            self._shared.release()
        return Done()

    def _run(self, run: Run) -> Done:
        if run.claim.kind == "snapshot":
            return Done(self._snapshot(run.claim, run.dataset_id))
        if run.claim.model:
            return Done(self._validation(run.claim.model, Spec.model_validate(run.claim.spec)))
        started = time.monotonic()
        if self._experiment is None:
            spec = Spec.model_validate(run.claim.spec)
            experiment_id, is_first = run.claim.experiment_id, run.claim.kind == "plan"
            self._shared = SharedCohorts(self._blobs.scratch_dir, experiment_id)
            self._experiment = open_experiment(
                spec, experiment_id, self._blobs, is_first, self._shared.obtain
            )
        opening_seconds = time.monotonic() - started
        self._outputs |= run.outputs
        return Done(self._compute(self._experiment, run), opening_seconds)

    def _compute(self, experiment: Experiment, run: Run) -> object:
        if run.claim.kind == "plan":
            return experiment.steps
        if run.claim.kind == "step":
            return experiment.run_step(run.claim.key, self._outputs, run.device)
        if self._shared:
            self._shared.withdraw()
        products = experiment.products(self._outputs)
        return ResultRows.of(products.results, _as_text(products.model))

    def _validation(self, model: str, spec: Spec) -> Found:
        named = {MAIN: (str(spec.dataset), spec.read)}
        if spec.codes:
            named["codes"] = spec.codes.dataset, spec.codes.read
        tables = {
            name: read_table(self._blobs.local_path(dataset), read)
            for name, (dataset, read) in named.items()
        }
        for name, events in named_tables(spec.events).items():
            for role, dataset in events.parts().items():
                path = self._blobs.local_path(dataset)
                tables[f"{name}.{role}".rstrip(".")] = unread(path, events.read)
        validated = validate(FinalModel.from_json(model), tables)
        return Found(validated.results.model_dump_json(), _as_text(validated.recalibrated))

    def _snapshot(self, claim: Claim, dataset_id: str) -> Snapshot:
        spec, settings = Spec.model_validate(claim.spec), self._settings.for_project(claim.project)
        holds_events = claim.key in spec.event_datasets()
        bounds = bounds_for(spec, claim.key, self._blobs) if holds_events else None
        with scratch.new_file(self._blobs.scratch_dir) as path:
            sources.snapshot(claim.key, settings, path, holds_events, bounds)
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            if holds_events:
                profile = profile_of_events(path) | ({CUT_FOR: cut_for(spec)} if bounds else {})
            else:
                profile = profile_table(read_table(path)).model_dump(mode="json")
            snapshot = Snapshot(dataset_id, sha256, path.stat().st_size, profile)
            self._blobs.put(dataset_id, path)
        return snapshot


def _as_text(model: FinalModel | None) -> str | None:
    return model.model_dump_json() if model else None
