"""From a page of a search to the rows that are emitted."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson

from nsexport.config import Export
from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, NsexportError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.records import Record
from nsexport.model.rows import Row, key_text
from nsexport.netsuite.searches.model import SearchRow
from nsexport.sources.search.columns import TEXT_OF, SearchColumns
from nsexport.usercode.fitting import fitter


@dataclass(frozen=True)
class Records:
    export: Export
    columns: SearchColumns
    # Each record takes its `change`, `only_if` and `is_newly_created` from this one.
    pattern: Record
    # A delta has the window's start here, and a bound on the timestamp of a row that shows none.
    start: str | None
    changed_by: str | None

    def rows(self, found: Sequence[SearchRow]) -> list[Record]:
        cells = [(origin, column, fitter(column)) for origin, column in self.columns.by_origin.items()]
        by_key: dict[str, list[tuple[SearchRow, Record]]] = defaultdict(list)
        pattern = (self.pattern.change, self.pattern.only_if, self.pattern.is_newly_created)
        for number, one in enumerate(found, 1):
            record = Record(row := {"id": one.id, "record_type": one.record_type}, *pattern)
            for origin, column, fit in cells:
                value = one.texts.get(origin[len(TEXT_OF) :]) if origin.startswith(TEXT_OF) else one.values.get(origin)
                try:
                    row[column.name] = None if value is None else _fitted(value, column, fit)
                except ValueError as error:
                    if column.name.lower() in (self.export.key or ()):
                        raise NsexportError(str(error)) from None
                    row[column.name], record.fault = value, record.fault or str(error)
            by_key[self._key(row, number)].append((one, record))
        return [record for key, members in by_key.items() for record in self._version(key, members)]

    def _key(self, row: Row, number: int) -> str:
        if not self.export.key:
            return str(number if row["id"] is None else row["id"])
        by_name = {name.lower(): value for name, value in reversed(row.items())}
        if missing := [name for name in self.export.key if by_name.get(name) is None]:
            raise NsexportError(f"`key` names {missing[0]!r}, which a row of the search lacks. Name other columns.")
        return key_text([str(by_name[name]) for name in self.export.key])

    def _version(self, key: str, members: list[tuple[SearchRow, Record]]) -> list[Record]:
        """All rows of a key are one version, and are published together."""
        first, records = members[0][0], [record for _, record in members]
        timestamp = max((one.timestamp for one, _ in members if one.timestamp), default=None)
        rows = [one.row for one in records]
        changed_by = content = None
        if self.changed_by:
            if any(one.id != first.id for one, _ in members):
                raise NsexportError("Several records share a `key`, so each would replace the others. Remove `key`.")
            # A search may give a timestamp only to the minute.
            changed_by = timestamp.replace(":00Z", ":59Z") if timestamp else self.changed_by
            if self.start and changed_by < self.start:
                return []
            content = fingerprint({"rows": sorted(map(fingerprint, rows))})
        if self.export.group_rows:
            fault = next(filter(None, (record.fault for record in records)), None)
            records = [
                replace(records[0], row={"id": first.id, "record_type": first.record_type, "rows": rows}, fault=fault)
            ]
        for line, record in enumerate(records):
            record.line, record.changed_by, record.content = line, changed_by, content
            record.record_type = record.row["record_type"]
            record.record_id = None if record.row["id"] is None else str(record.row["id"])
            record.row |= {"_key": key, "_op": "upsert", "_changed_at": timestamp}
        return records


def check_groups_differ(found: Sequence[SearchRow], grouped_by: Sequence[str]) -> None:
    """A summary is paged by index, and an order that is not unique repeats some rows in place of others."""
    groups = {orjson.dumps([(row.values.get(origin), row.texts.get(origin)) for origin in grouped_by]) for row in found}
    if len(groups) < len(found):
        raise IncompleteError(
            "A group of the summary search came twice, so another may be missing. Sort it by its grouped columns."
        )


def _fitted(value: str | bool, column: Column, fit: Callable[[Any], Any]) -> Any:
    if isinstance(value, str):
        if value.startswith("ERROR: ") and "formula" in (column.origin or ""):
            raise ValueError(
                f"NetSuite cannot compute the column {column.name!r}. Fix its formula, or the role's permissions."
            )
        if column.kind == "decimal":
            value = value.removesuffix("%")
    try:
        return fit(value)
    except ValueError as error:
        raise ValueError(
            f"The column {column.name!r} {error}. "
            'Fix the value, or give its true type in `column_types`, such as "text".'
        ) from None
