"""A saved search, as either API shows it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from typing import Protocol

from pydantic import BaseModel

from nsexport.model.columns import Kind
from nsexport.model.errors import IncompleteError, NsexportError

SMALLEST_PAGE = 5


class UnsortedError(NsexportError):
    pass


@dataclass(frozen=True)
class Field:
    name: str
    join: str | None = None
    summary: str | None = None
    function: str | None = None
    label: str | None = None
    # The type is in the words of N/search, where the API reveals it.
    type: str | None = None
    # This is its place among columns that are alike in all else, as formulas can be.
    nth: int = 1
    # Where SOAP's schema has the column, this is its type, spelt as in `column_types`.
    schema_type: str | None = None

    @property
    def path(self) -> str:
        return f"{self.join}.{self.name}" if self.join else self.name

    @property
    def origin(self) -> str:
        """Tells it from the search's other columns, whichever of them a reply leaves out."""
        parts = (self.summary, self.function, self.path, self.label and f"as {self.label}", self.nth > 1 and self.nth)
        return " ".join(str(part) for part in parts if part)


class Description(BaseModel):
    now: datetime
    zone: str | None
    search_type: str
    # SOAP tells none of these.
    revision: str | None = None
    is_summary: bool = False
    sorted_by_id: bool | None = None
    fields: list[Field] = []


@dataclass(frozen=True)
class Timestamp:
    filter: str
    column: str


@dataclass(frozen=True)
class Criteria:
    """These are added to the search's own. Either API may take in rows a little outside `start` and `end`."""

    after: int | None = None
    through: int | None = None
    timestamp: Timestamp | None = None
    start: datetime | None = None
    end: datetime | None = None
    or_no_timestamp: bool = False
    unchecked: str | None = None


@dataclass(frozen=True)
class SearchRow:
    id: int | None
    record_type: str
    # Values are by origin, without the empty ones. A date is ISO 8601, and so is a time, with its zone.
    values: dict[str, str | bool] = field(repr=False)
    texts: dict[str, str] = field(repr=False)
    timestamp: str | None


@dataclass(frozen=True)
class SearchPage:
    rows: list[SearchRow]
    fields: list[Field]
    total: int
    has_more: bool


@dataclass(frozen=True)
class PageRequest:
    description: Description
    criteria: Criteria
    size: int
    kind_of: Callable[[Field], Kind]
    # A sample is the first rows as they come, in any order, and cut anywhere.
    sample: bool = False


class Searches(Protocol):
    """Runs one saved search. Each call has one request in flight at a time."""

    def describe(self) -> Description: ...

    def page(self, request: PageRequest) -> SearchPage:
        """Returns whole records. If there are more, all of those have higher ids."""

    def cuts(self, criteria: Criteria, size: int, pages_each: int) -> list[int]:
        """Returns the ids at which partitions of about that many pages end, and none where the API cannot tell."""


def numbered(fields: Iterable[Field]) -> list[Field]:
    seen = Counter[str]()
    distinct = []
    for one in fields:
        seen[one.origin] += 1
        distinct.append(replace(one, nth=seen[one.origin]) if seen[one.origin] > 1 else one)
    return distinct


def rising_ids(rows: Sequence[SearchRow]) -> list[int]:
    ids = [row.id for row in rows if row.id is not None]
    if len(ids) < len(rows) or any(earlier > later for earlier, later in pairwise(ids)):
        raise unsorted_error()
    return ids


def unsorted_error() -> UnsortedError:
    return UnsortedError(
        "The search has to return Internal ID and be sorted by it, or paging and grouping would lose rows. Edit the "
        'search: on Results, add the column "Internal ID", and choose it under "Sort By", not descending.'
    )


def check_none_came_twice(rows: Sequence[SearchRow], page_size: int) -> None:
    """One record's rows are paged by position, where an order with ties can repeat a row in place of another."""
    first_pages: dict[str, int] = {}
    for place, row in enumerate(rows):
        if first_pages.setdefault(repr((row.values, row.texts)), page := place // page_size) != page:
            raise IncompleteError(
                f"The record {row.id} has over a page of rows, and two of its pages hold the same one, so another may "
                'be missing. Give the search a column that differs in each row, such as "Line ID", as its second sort.'
            )


def short_error(got: int, total: int) -> IncompleteError:
    return IncompleteError(
        f"NetSuite counts {total:,} rows of the search where it returned {got:,}. "
        'If that happens again, check that the search is sorted by Internal ID, and has no "Max Results".'
    )
