"""`featpick.Client`: the HTTP API from Python."""

import io
import os
import time
import uuid
from contextlib import suppress
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx
from pydantic_core import to_json
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from featpick.connection import AccessError, Connection, ServiceError, WithdrawnError
from featpick.services.common.errors import ConflictError, FeatpickError, InputError, NotFoundError
from featpick.services.results.document import Results
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.spec.files import SpecSource, spec_fields
from featpick.services.spec.reading import Read
from featpick.uploading import as_file

if TYPE_CHECKING:
    import pandas as pd

    from featpick.findings import Findings
    from featpick.model import Model

__all__ = [
    "AccessError",
    "Client",
    "ConflictError",
    "ExperimentError",
    "InputError",
    "NotFoundError",
    "ServiceError",
    "WithdrawnError",
]

Document = dict[str, Any]
_PAGE_SIZE = 1000


class ExperimentError(FeatpickError):
    """The experiment failed or was cancelled."""


class Client:
    """A connection to a featpick service.

    In its methods, `dataset`, `experiment` and `validation` are ids, `name` is a published
    ranking's, and `reason` is kept in that ranking's history.

    Args:
        url: The service's address; by default FEATPICK_URL.
        key: An API key or a token; by default FEATPICK_KEY.
        project: The project to work in, for a caller who has several; by default their own.
        retry_seconds: For how long a request that is safe to repeat is retried.
        options: For `httpx.Client`, such as `verify` and `timeout`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        project: str | None = None,
        retry_seconds: float = 120,
        **options: Any,
    ) -> None:
        url = url or os.environ.get("FEATPICK_URL", "")
        key = (key or os.environ.get("FEATPICK_KEY", "")).strip()
        if not url.startswith(("http://", "https://")):
            raise InputError("give the service's http:// or https:// `url`, or set FEATPICK_URL.")
        if not (key and key.isascii() and key.isprintable()):
            raise InputError("give an API `key`, or set FEATPICK_KEY.")
        self._connection = Connection(url, key, project, retry_seconds, options)
        self._held_rankings: dict[str, httpx.Response] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections, as leaving a `with` block does."""
        self._connection.close()

    def upload(
        self, data: "pd.DataFrame | str | os.PathLike[str]", name: str | None = None, **read: Any
    ) -> str:
        """Store a file or a DataFrame, and return the dataset's id.

        Args:
            data: The table, or the path of its file.
            name: What lists call it; by default the file's name.
            read: Such as `separator=";"` or `sheet="Data"`. It overrules the reader from then on.
        """
        with as_file(data) as (file, own_name):
            query = {"name": name or own_name} | validated(Read, read, "read").model_dump()
            reply = self._connection.request(
                "POST", "datasets", params=query, file=file, repeatable=False
            )
        return str(reply.json()["id"])

    def datasets(self) -> list[Document]:
        """Every stored dataset's id, name and size; newest first."""
        return self._listed("datasets")

    def dataset(self, dataset: str) -> Document:
        """Its name, hash and profile."""
        return self._get(_path("datasets", dataset))

    def set_dictionary(
        self, dataset: str, dictionary: Document | str | os.PathLike[str]
    ) -> Document:
        """Replace its dictionary with entries by column, or a file such as REDCap's."""
        path = _path("datasets", dataset, "dictionary")
        if isinstance(dictionary, dict):
            return dict(self._connection.request("PUT", path, json=dictionary).json())
        with as_file(dictionary) as (file, _):
            return dict(self._connection.request("PUT", path, file=file).json())

    def delete_dataset(self, dataset: str) -> None:
        """Remove its bytes; results stay. Raises ConflictError while a job is using it."""
        self._connection.request("DELETE", _path("datasets", dataset), repeatable=False)

    def submit(
        self,
        dataset: str,
        target: str | None = None,
        *,
        spec: SpecSource | None = None,
        idempotency_key: str | None = None,
        rerun_of: str | None = None,
        **fields: Any,
    ) -> str:
        """Queue an experiment on a dataset's id or a reference, and return the experiment's id.

        Args:
            dataset: An id from `upload`, or a reference to a configured source.
            target: The outcome's column, unless the spec names it.
            spec: A spec's file, or a mapping of its fields.
            idempotency_key: A later call with the same key gets the same id.
            rerun_of: The id of an experiment that this one repeats, for lists to show.
            fields: Fields of the spec, which override those of `spec`.
        """
        if not isinstance(dataset, str):
            raise InputError("`submit` takes a dataset's id, which `upload` returns.")
        fields |= {"dataset": dataset} | ({} if target is None else {"target": target})
        checked = validated(Spec, spec_fields(spec or {}) | fields)
        reply = self._connection.request(
            "POST",
            "experiments",
            params={"rerun_of": rerun_of},
            json=checked.model_dump(mode="json", exclude_unset=True),
            headers={"Idempotency-Key": idempotency_key or uuid.uuid4().hex},
        )
        return str(reply.json()["id"])

    def experiments(self, status: str | None = None) -> list[Document]:
        """Each experiment in brief, newest first; with `status`, only those that have it."""
        return self._listed("experiments", status=status)

    def experiment(self, experiment: str) -> Document:
        """Its status, progress, error and spec."""
        return self._get(_path("experiments", experiment))

    def wait(
        self, experiment: str, *, timeout: float | None = None, progress: bool = True
    ) -> Document:
        """Wait until the experiment has succeeded, or raise ExperimentError.

        Args:
            experiment: Its id.
            timeout: The seconds after which to raise TimeoutError. That leaves it running, as an
                interrupt does.
            progress: Show a bar on the standard error stream.
        """
        started = time.monotonic()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), disable=not progress) as bar:
            task = bar.add_task("queued", total=None)
            while True:
                state = self._get(_path("experiments", experiment), wait=1)
                done, total = state["progress"]["done"], state["progress"]["total"]
                bar.update(task, completed=done, total=total, description=state["status"])
                if state["status"] not in ("queued", "running"):
                    break
                if timeout is not None and time.monotonic() - started >= timeout:
                    raise TimeoutError(f"experiment {experiment} is still {state['status']}")
        if state["status"] != "succeeded":
            ending = f"failed: {state['error']['message']}" if state["error"] else "was cancelled"
            raise ExperimentError(f"experiment {experiment} {ending}")
        return state

    def cancel(self, experiment: str) -> None:
        """Stop a queued or running experiment. Raises ConflictError if it has ended otherwise."""
        self._connection.request("POST", _path("experiments", experiment, "cancel"))

    def results(self, experiment: str) -> "Findings":
        """What `featpick.run` returns: pandas tables, which a notebook shows as the report."""
        from featpick.findings import Findings  # brings in pandas

        reply = self._connection.request("GET", _path("experiments", experiment, "results"))
        results, model = Results.model_validate_json(reply.content), None
        with suppress(NotFoundError):
            model = self._model(_path("experiments", experiment, "model"))
        return Findings(results, model)

    def features(
        self, experiment: str, selector: str | None = None, top: int | None = None
    ) -> list[Document]:
        """The recommended features, or `selector`'s whole ranking; with `top`, only so many."""
        found = self._get(_path("experiments", experiment, "features"), selector=selector, top=top)
        return list(found["features"])

    def report(self, experiment: str) -> str:
        """The report, as HTML."""
        return self._connection.request("GET", _path("experiments", experiment, "report")).text

    def preview(self, name: str, experiment: str, **choice: Any) -> Document:
        """What `publish` would serve for this `choice`, what it `replaces`, and their `diff`."""
        body = _publication(experiment, choice)
        path = _path("rankings", name, "preview")
        return dict(self._connection.request("POST", path, json=body).json())

    def publish(
        self,
        name: str,
        experiment: str,
        *,
        reason: str,
        replaces: int | None = None,
        idempotency_key: str | None = None,
        **choice: Any,
    ) -> Document:
        """Make the experiment's recommendation the ranking's current version, and return it.

        Args:
            name: The ranking's name.
            experiment: The id of an experiment that succeeded.
            reason: Why, for the ranking's history.
            replaces: The version that you expect to be current, or 0 for a new name. If it is not
                so, ConflictError. Needed to replace another outcome or a withdrawn ranking.
            idempotency_key: A later call with the same key returns the same version.
            choice: `selector`, `classifier`, `k`, `reference`, `acknowledge` or `readers`.
        """
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        if replaces == 0:
            headers["If-None-Match"] = "*"
        elif replaces is not None:
            headers["If-Match"] = self._fetch_ranking(name, replaces).headers["ETag"]
        body = _publication(experiment, choice | {"reason": reason})
        path = _path("rankings", name, "versions")
        reply = self._connection.request("POST", path, json=body, headers=headers)
        self._held_rankings[_path("rankings", name)] = reply
        return dict(reply.json())

    def withdraw(self, name: str, *, reason: str) -> Document:
        """Stop serving the ranking, until `make_current`. Returns its state."""
        path = _path("rankings", name, "withdrawal")
        reply = self._connection.request("POST", path, json={"reason": reason}, repeatable=False)
        return dict(reply.json())

    def set_readers(self, name: str, readers: list[str], *, reason: str) -> Document:
        """Replace the other projects that may read the ranking; ["*"] is all. Returns its state."""
        body = {"readers": readers, "reason": reason}
        path = _path("rankings", name, "readers")
        return dict(self._connection.request("PUT", path, json=body).json())

    def history(self, name: str) -> list[Document]:
        """Each publication, rollback and withdrawal, with who and why; newest first."""
        return self._listed(_path("rankings", name, "history"))

    def rankings(self) -> list[Document]:
        """The name and current version of each ranking that this project may read."""
        return self._listed("rankings")

    def ranking(self, name: str, version: int | None = None) -> Document:
        """The current version, or a given one. It is downloaded again only if it has changed."""
        return dict(self._fetch_ranking(name, version).json())

    def make_current(self, name: str, version: int, *, reason: str) -> Document:
        """Roll back or forward. Raises ConflictError if it changed since this client saw it."""
        path = _path("rankings", name)
        seen = self._held_rankings.get(path)
        etag = seen.headers["ETag"] if seen else self._get(f"{path}/state")["etag"]
        reply = self._connection.request(
            "PUT",
            path,
            json={"version": version, "reason": reason},
            headers={"If-Match": etag},
            repeatable=False,
        )
        self._held_rankings[path] = reply
        return dict(reply.json())

    def model(self, name: str, version: int | None = None) -> "Model":
        """The model of the current version, or of a given one, to use in this process."""
        return self._model(_path("rankings", name, "model"), version)

    def predict(
        self,
        name: str,
        rows: "pd.DataFrame | list[Document]",
        *,
        version: int | None = None,
        contributions: bool = False,
    ) -> Document:
        """Have the service score some rows. Returns the `version` and its `predictions`.

        Args:
            name: The ranking's name.
            rows: Up to 10,000, each with every column of the model.
            version: By default the current one.
            contributions: Add how far each feature moves the score from the typical patient's.
        """
        if not isinstance(rows, list):
            names = list(rows.columns)
            cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
            rows = [dict(zip(names, row, strict=True)) for row in cells]
        body = {"rows": rows, "version": version, "contributions": contributions}
        path = _path("rankings", name, "predictions")
        text = io.BytesIO(to_json(body, inf_nan_mode="null", fallback=str))
        headers = {"Content-Type": "application/json"}
        return dict(self._connection.request("POST", path, file=text, headers=headers).json())

    def validate(
        self,
        name: str,
        dataset: str,
        *,
        version: int | None = None,
        codes: str | None = None,
        events: Document | None = None,
    ) -> Document:
        """Score the frozen model on a dataset's id or a reference, and wait for the job.

        Returns the job, with its `id` and `results`. Raises ExperimentError if it fails.

        Args:
            name: The ranking's name.
            dataset: The new rows. Without the outcome's column, only drift is measured.
            version: By default the current one.
            codes: The dataset of codes, if the model uses one.
            events: The dataset of each table of events that the model uses, by its name.
        """
        job = self._connection.request(
            "POST",
            _path("rankings", name, "validations"),
            json={"dataset": dataset, "version": version, "codes": codes, "events": events},
            headers={"Idempotency-Key": uuid.uuid4().hex},
        ).json()
        while job["status"] in ("queued", "running"):
            job = self._get(_path("validations", job["id"]), wait=10)
        if job["error"]:
            raise ExperimentError(f"validation {job['id']} failed: {job['error']['message']}")
        return dict(job)

    def validations(self, name: str) -> list[Document]:
        """This project's validations of the ranking, with their results; newest first."""
        return self._listed(_path("rankings", name, "validations"))

    def publish_recalibrated(self, validation: str, *, reason: str) -> Document:
        """Make a validation's recalibrated model the next version, if its own is still current."""
        path = _path("validations", validation, "publication")
        reply = self._connection.request("POST", path, json={"reason": reason}, repeatable=False)
        self._held_rankings[_path("rankings", reply.json()["name"])] = reply
        return dict(reply.json())

    def _model(self, path: str, version: int | None = None) -> "Model":
        from featpick.model import Model  # brings in pandas
        from featpick.services.scoring.final_model import FinalModel

        reply = self._connection.request("GET", path, params={"version": version})
        return Model(FinalModel.from_json(reply.content))

    def _fetch_ranking(self, name: str, version: int | None) -> httpx.Response:
        path = _path("rankings", name, *([] if version is None else ["versions", version]))
        held = self._held_rankings.get(path)
        headers = {"If-None-Match": held.headers["ETag"]} if held else {}
        try:
            reply = self._connection.request("GET", path, headers=headers)
        except WithdrawnError:
            self._held_rankings.pop(path, None)
            raise
        if held and reply.status_code == httpx.codes.NOT_MODIFIED:
            return held
        self._held_rankings[path] = reply
        return reply

    def _listed(self, path: str, **query: Any) -> list[Document]:
        items: list[Document] = []
        cursor = None
        while True:
            page = self._get(path, limit=_PAGE_SIZE, cursor=cursor, **query)
            items += page["items"]
            if not (cursor := page["next_cursor"]):
                return items

    def _get(self, path: str, **query: Any) -> Document:
        given = {name: value for name, value in query.items() if value is not None}
        return dict(self._connection.request("GET", path, params=given).json())


def _publication(experiment: str, fields: Document) -> Document:
    if isinstance(fields.get("k"), Integral):  # a k read from a pandas table is NumPy's
        fields = fields | {"k": int(fields["k"])}
    return {"experiment": experiment, **fields}


def _path(*segments: object) -> str:
    return "/".join(quote(str(segment), safe="") for segment in segments)
