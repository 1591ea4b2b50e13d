"""What steps hand to later steps: named arrays of statistics, never rows of data."""

import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.results.document import Itemset
from featpick.services.selectors.base import Ranking

Arrays = dict[str, NDArray[Any]]


class Remarks(Record):
    """What a step has to say in words."""

    warnings: list[Notice]
    approximations: list[str]
    itemsets: list[Itemset]


def as_array(record: Record) -> NDArray[np.uint8]:
    return np.frombuffer(record.model_dump_json().encode(), np.uint8)


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def ranking_arrays(place: str, ranking: Ranking) -> Arrays:
    arrays: Arrays = {f"{place}/order": ranking.order, f"{place}/scores": ranking.scores}
    if ranking.loadings is not None:
        arrays[f"{place}/loadings"] = ranking.loadings
    return arrays


class Outputs(Mapping[str, NDArray[Any]]):
    """The arrays of many steps under one set of names, each unpacked when it is asked for."""

    def __init__(self, packed: Iterable[bytes]) -> None:
        archives = [np.load(io.BytesIO(content)) for content in packed]
        self._archives = {name: archive for archive in archives for name in archive.files}

    def __getitem__(self, name: str) -> NDArray[Any]:
        array: NDArray[Any] = self._archives[name][name]
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self._archives)

    def __len__(self) -> int:
        return len(self._archives)

    def ranking(self, place: str) -> Ranking:
        return Ranking(
            order=self[f"{place}/order"],
            scores=self[f"{place}/scores"],
            loadings=self.get(f"{place}/loadings"),
        )

    def remarks(self) -> dict[str, Remarks]:
        """By the key of the step that made them."""
        return {
            name.removesuffix("/remarks"): Remarks.model_validate_json(self[name].tobytes())
            for name in sorted(self)
            if name.endswith("/remarks")
        }
