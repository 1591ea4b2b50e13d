"""Looking up what an experiment's features mean, in the dictionaries kept with its datasets."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError
from featpick.services.spec.dictionary import Entry, Meaning
from featpick.services.spec.fields import Spec
from featpick.services.store.tables.datasets import Dataset
from featpick.services.store.tables.jobs import ExperimentRow
from featpick.services.store.tables.results import ResultDictionary


def meanings(session: Session, experiment_id: str, spec: Spec) -> Callable[[str], Meaning]:
    """Looks up an experiment's features in its spec's dictionary, and its datasets' latest."""
    columns, codes = _columns_and_codes(session, experiment_id, spec)

    def meaning_of(feature: str) -> Meaning:
        if feature in columns:
            entry = Entry.model_validate(columns[feature])
            return Meaning(**{field: getattr(entry, field) for field in Meaning.model_fields})
        return codes.of_code(feature)

    return meaning_of


def captions(session: Session, experiment_id: str, spec: Spec) -> dict[str, str]:
    """Such as "Urea nitrogen (mg/dL)", for each feature that has a label or a unit."""
    columns, codes = _columns_and_codes(session, experiment_id, spec)
    described = codes.codes | {name: Entry.model_validate(given) for name, given in columns.items()}
    return {
        name: caption for name, meaning in described.items() if (caption := meaning.caption(name))
    }


def copy_to_experiments(session: Session, dataset: Dataset) -> None:
    """Before a dataset goes, give its dictionary to each experiment that can be published."""
    named = ExperimentRow.spec["dataset"], ExperimentRow.spec["codes", "dataset"]
    users = select(ExperimentRow.id).filter_by(status="succeeded")
    users = users.where(or_(*(name.as_string() == dataset.id for name in named)))
    entries = _entries(dataset)
    session.add_all(
        ResultDictionary(experiment_id=user, dataset_id=dataset.id, entries=entries)
        for user in session.scalars(users.with_for_update(read=True)).all()
    )


def _columns_and_codes(
    session: Session, experiment_id: str, spec: Spec
) -> tuple[dict[str, Any], Entry]:
    codes = Entry()
    if spec.codes:
        long = _latest(session, experiment_id, spec.codes.dataset)
        codes = Entry.model_validate(long.get(spec.codes.code, {}))
    columns = _latest(session, experiment_id, str(spec.dataset))
    inline = spec.dictionary if isinstance(spec.dictionary, dict) else {}
    own = {name: entry.model_dump(exclude_defaults=True) for name, entry in inline.items()}
    return columns | {name: columns.get(name, {}) | entry for name, entry in own.items()}, codes


def _latest(session: Session, experiment_id: str, dataset_id: str) -> dict[str, Any]:
    if dataset := session.get(Dataset, dataset_id):
        return _entries(dataset)
    left = session.get(ResultDictionary, (experiment_id, dataset_id))
    if left is None:
        raise ConflictError("the experiment has just been deleted")
    return left.entries


def _entries(dataset: Dataset) -> dict[str, Any]:
    described = dataset.dictionary or {}
    names = (column["name"] for column in dataset.profile["columns"])
    return {name: described.get(name, {}) for name in names}
