"""The names and types of a search's columns. A column keeps the name that it was first given."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from nsexport.config import Export
from nsexport.model.columns import Column, Kind
from nsexport.model.rows import ADDED_FIELDS
from nsexport.netsuite.searches.catalog import is_list, type_of
from nsexport.netsuite.searches.model import Field

OF_EVERY_ROW = [Column(name="id", type="integer"), Column(name="record_type")]
TEXT_OF = "text of "


class SearchColumns:
    def __init__(self, export: Export, known: Iterable[Column], earlier: Iterable[Column] = ()) -> None:
        """`earlier` are another run's, which lend their names and are no part of this one."""
        self._export = export
        self.by_origin = {column.origin: column for column in known if column.origin}
        self._earlier = {column.origin: column for column in earlier if column.origin}

    def kind_of(self, field: Field) -> Kind:
        return (self.by_origin.get(field.origin) or self.copy().meet([field])[0]).kind

    def keep_earlier(self) -> None:
        self.by_origin |= {origin: column for origin, column in self._earlier.items() if origin not in self.by_origin}

    def copy(self) -> "SearchColumns":
        return SearchColumns(self._export, list(self.by_origin.values()), self._earlier.values())

    def meet(self, fields: Sequence[Field]) -> list[Column]:
        """Returns the columns that are new."""
        wanted = Counter(field.label or field.path for field in fields)
        returning = {origin for field in fields for origin in (field.origin, TEXT_OF + field.origin)}
        kept = [column for origin, column in self._earlier.items() if origin in returning or self._export.api == "soap"]
        taken = {*ADDED_FIELDS, *(column.name for column in (*OF_EVERY_ROW, *self.by_origin.values(), *kept))}
        added = []

        def add(origin: str, names: Iterator[str], type_: str | None) -> None:
            if origin in self.by_origin:
                return
            earlier = self._earlier.get(origin)
            name = earlier.name if earlier else next(name for name in names if name not in taken)
            taken.add(name)
            type_ = self._export.column_types.get(name.lower()) or type_
            column = Column(
                name=name, type=type_ or "text", type_known=bool(type_), origin=origin, nested=self._export.group_rows
            )
            self.by_origin = self.by_origin | {origin: column}
            added.append(column)

        for field in fields:
            add(field.origin, _names(field, is_alone=wanted[field.label or field.path] == 1), type_of(field))
            if self._export.api == "restlet" and is_list(field):
                names = _numbered(f"{self.by_origin[field.origin].name}_text")
                add(TEXT_OF + field.origin, (name for name in names if name not in wanted), "text")
        return added


def _names(field: Field, *, is_alone: bool) -> Iterator[str]:
    """SOAP has an order of its own, so columns of one label are told apart by what they are, where that differs."""
    name = field.label or field.path
    if is_alone:
        yield name
    what = " ".join(filter(None, (field.summary, field.function, field.label and field.path)))
    yield from _numbered(f"{name} ({what})" if what else name)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))
