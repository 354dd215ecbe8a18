"""The saved searches of an account, as their owners defined them."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256

from nsexport.simulator.tables import RECORD_TABLES


class SearchError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def no_such_search() -> SearchError:
    return SearchError("INVALID_SEARCH", "That search or mass update does not exist.")


def not_permitted() -> SearchError:
    return SearchError("INSUFFICIENT_PERMISSION", "Permission Violation: You need a higher permission.")


@dataclass(frozen=True)
class SearchColumn:
    """A `formula` is a SQLite expression, with fields in braces."""

    name: str
    join: str | None = None
    label: str | None = None
    summary: str | None = None
    formula: str | None = None

    @classmethod
    def named(cls, path: str) -> "SearchColumn":
        join, _, name = path.lower().rpartition(".")
        return cls(name, join or None)


@dataclass(frozen=True)
class SavedSearch:
    script_id: str | None
    internal_id: int
    type: str
    columns: tuple[SearchColumn, ...]
    where: str | None
    sort: SearchColumn
    descending: bool

    @property
    def table(self) -> str:
        return RECORD_TABLES.get(self.type, self.type)

    @property
    def is_summary(self) -> bool:
        return any(column.summary for column in self.columns)

    @property
    def sorted_by_id(self) -> bool:
        returns_id = any(map(_is_own_id, self.columns))
        return returns_id and _is_own_id(self.sort) and not self.descending

    @property
    def revision(self) -> str:
        return sha256(repr((self.type, self.columns, self.where, self.sort, self.descending)).encode()).hexdigest()[:16]


class Searches:
    def __init__(self) -> None:
        self._by_internal_id: dict[int, SavedSearch] = {}

    def add(
        self,
        script_id: str | None,
        type: str,
        columns: Iterable[str | SearchColumn],
        where: str | None = None,
        internal_id: int | None = None,
        sorted_by: str | None = "internalid",
    ) -> int:
        """Replaces any search with either id, and returns the internal id. Fields are checked when it runs."""
        listed = tuple(SearchColumn.named(column) if isinstance(column, str) else column for column in columns)
        if len({bool(column.summary) for column in listed}) != 1:
            raise ValueError("A search needs at least one column, and a summary on all of its columns or on none.")
        if replaced := self._find(script_id or ""):
            del self._by_internal_id[replaced.internal_id]
        if internal_id is None:
            internal_id = replaced.internal_id if replaced else max(self._by_internal_id, default=1000) + 1
        path, _, direction = (sorted_by or "").partition(" ")
        sort = SearchColumn.named(path) if path else listed[0]
        self._by_internal_id[internal_id] = SavedSearch(
            script_id, internal_id, type.lower(), listed, where, sort, direction.lower() == "desc"
        )
        return internal_id

    def all(self) -> list[SavedSearch]:
        return list(self._by_internal_id.values())

    def remove(self, search_id: str | int) -> None:
        del self._by_internal_id[self.load(str(search_id)).internal_id]

    def load(self, search_id: str) -> SavedSearch:
        if search := self._find(search_id):
            return search
        raise no_such_search()

    def _find(self, search_id: str) -> SavedSearch | None:
        return next((each for each in self.all() if search_id in (each.script_id, str(each.internal_id))), None)


def _is_own_id(column: SearchColumn) -> bool:
    return column.name.lower() == "internalid" and not column.join
