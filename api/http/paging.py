"""Lists in pages, with opaque cursors."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from featpick.services.common.errors import InputError

Item = TypeVar("Item")

_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Moment = Annotated[
    AwareDatetime,
    Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
]


@dataclass(frozen=True)
class Order:
    """What a list is sorted by. A cursor holds that for the last row of a page."""

    position: TypeAdapter[Any]
    of_row: Callable[[Any], object]


def by_number(field: str, bits: int = 31) -> Order:
    number: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**bits)])
    return Order(number, lambda row: getattr(row, field))


BY_AGE = Order(TypeAdapter(tuple[_Moment, _Text]), lambda row: (row.created_at, row.id))
BY_NAME = Order(TypeAdapter(_Text), lambda row: row.name)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass as `cursor` for more; null on the last page.")


@dataclass(frozen=True)
class _Paging:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    cursor: Annotated[str, Query(max_length=1000, description="A page's `next_cursor`.")] = ""

    def page(
        self,
        order: Order,
        fetch: Callable[[int, Any], Sequence[Any]],
        show: Callable[[Any], Item],
    ) -> Page[Item]:
        """`fetch` takes a number of rows, and the position to start after or None."""
        rows = fetch(self.limit + 1, self._position(order))
        shown, cursor = rows[: self.limit], None
        if len(rows) > self.limit:
            cursor = urlsafe_b64encode(order.position.dump_json(order.of_row(shown[-1]))).decode()
        return Page(items=[show(row) for row in shown], next_cursor=cursor)

    def _position(self, order: Order) -> Any:
        if not self.cursor:
            return None
        try:
            return order.position.validate_json(urlsafe_b64decode(self.cursor))
        except ValueError:
            raise InputError("query.cursor: this is not a cursor that this list gave") from None


Paging = Annotated[_Paging, Depends()]
