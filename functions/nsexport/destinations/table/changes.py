"""What one run is to do to a table, as its commit settles it."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from nsexport.destinations.table.columns import Field, added_types, evolve, sized, type_of, widest
from nsexport.destinations.table.pieces import Piece, source_columns
from nsexport.destinations.table.versions import Version
from nsexport.model.errors import NotResumableError
from nsexport.model.stored import Part
from nsexport.pipeline.schema import Schema


class Change(Part):
    # The table has to be at this snapshot, or absent if it is None.
    base: int | None
    fields: list[Field]
    pieces: list[Piece]
    # None of the table's rows stays, but for those of the keys in `held`, whose new versions were rejected.
    replaces: bool
    held: list[str] = []
    is_sorted: bool
    is_log: bool
    identity: str
    keeps_deletions: bool
    synced_at: datetime

    def leaves_alone(self, version: Version) -> bool:
        if self.pieces or self.fields != version.fields:
            return False
        is_same_kind = (self.identity, self.is_sorted, self.is_log) == (
            version.identity,
            version.is_sorted,
            version.is_log,
        )
        return not self.replaces or (is_same_kind and not version.files)

    def retyped(self, version: Version) -> list[tuple[Field, Field]]:
        """Returns each field that has values and gets another type, as it was and as it will be."""
        now = {field.label: field for field in self.fields}
        return [
            (old, new) for old in version.fields if (new := now.get(old.label, old)).id != old.id and not old.is_open
        ]


class ColumnHistory(Part):
    """Tells when the rows that a table holds were made with other columns than a poll's are."""

    read: dict[str, str] = {}
    # A poll lacked these columns of the user's code. Those that a full load then had come and go with the data.
    missed: list[str] = []
    optional: list[str] = []


def fields_after(
    version: Version | None, schema: Schema, pieces: Sequence[Piece], *, replaces: bool, knows_all: bool
) -> list[Field]:
    """With `knows_all`, a column that the run lacks has been removed."""
    before = {field.label: field for field in version.fields} if version else {}
    added = added_types(of_listener=schema.is_log)
    types, open_ = _types_of_run(schema, pieces)
    if schema.feed.transform and not types and not before:
        # Until the transform has returned a row, the best guess is that it keeps the source's columns.
        open_ = set(types := read_types(schema))
    if taken := next((label for label in types if label in added), None):
        raise NotResumableError(f"A table adds a column {taken!r} of its own. Give yours another name in `rename`.")
    # Nothing binds a table that is still empty to its columns.
    knows_all |= bool(types) and not (version and version.files)
    for label, field in before.items():
        if label not in types and not (replaces or knows_all):
            types[label] = field.type
            open_ |= {label} if field.is_open else set()
        elif label in open_:
            types[label] = field.type
            open_ -= set() if field.is_open or replaces else {label}
        elif label in types and not (replaces or field.is_open) and sized(field.type) != sized(types[label]):
            types[label] = widest([field.type, types[label]])
    order = [label for label in dict.fromkeys([*types] if replaces else [*before, *types]) if label in types]
    types = {label: types[label] for label in order if label not in added} | added
    return evolve(list(before.values()), types, open_, version.last_field_id if version else 0, is_full_load=replaces)


def labels_of_run(schema: Schema) -> list[str]:
    return [column.name for column in (schema.shaped.values() if schema.feed.transform else source_columns(schema))]


def read_types(schema: Schema) -> dict[str, str]:
    return {column.name: type_of(column, schema.feed) for column in source_columns(schema)}


def first_new(now: Mapping[str, str], before: Mapping[str, str]) -> str | None:
    return next((label for label, type_ in now.items() if sized(before.get(label, "")) != sized(type_)), None)


def _types_of_run(schema: Schema, pieces: Sequence[Piece]) -> tuple[dict[str, str], set[str]]:
    """Also returns the columns that the transform has left without a value, whose types are only a guess."""
    if not schema.feed.transform:
        return read_types(schema), set()
    types = {column.name: type_of(column, schema.feed) for column in schema.shaped.values()}
    met: dict[str, set[str]] = {}
    for label, type_ in {item for piece in pieces for item in piece.types.items() if item[0] in types}:
        met.setdefault(label, set()).add(type_)
    return types | {label: widest(sorted(found)) for label, found in met.items()}, types.keys() - met.keys()
