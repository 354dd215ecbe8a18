"""NetSuite's side of a comparison. Of a row, only its key, its timestamp and the summed columns are ever read."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from nsexport.config import Export
from nsexport.model.errors import RefusedError, UsageError
from nsexport.model.request import Window
from nsexport.model.rows import key_parts
from nsexport.model.samples import Relay
from nsexport.model.source import Reading, SchemaCache
from nsexport.netsuite.catalog import record_type
from nsexport.operations.verify.checksums import MOST_KEY_COLUMNS, Digest, Span, read_digests
from nsexport.operations.verify.state import Entry, Shape
from nsexport.sources.keyset import Prefetcher
from nsexport.sources.lines import PARENT, LinesSource
from nsexport.sources.suiteql.counts import Tally
from nsexport.sources.suiteql.keys import Key, KeyRange
from nsexport.sources.suiteql.planning import key_of, relation_of
from nsexport.sources.suiteql.projection import Projection
from nsexport.sources.suiteql.reader import RangeReader
from nsexport.sources.suiteql.removal_reader import RemovalReader
from nsexport.sources.suiteql.removals import LogWindow, named_deletions, other_deletions
from nsexport.sources.suiteql.schema_notes import SchemaNotes
from nsexport.sources.suiteql.source import SuiteQLSource

_EVERYTHING = KeyRange(after=None, through=None)
_PAGE = 1000

Take = Callable[[list[Entry]], None]


class Remote:
    def __init__(
        self,
        export: Export,
        source: SuiteQLSource | LinesSource,
        cache: SchemaCache,
        in_slot: Callable[[Any], Any],
        places: int | None,
    ) -> None:
        self._export, self._in_slot = export, in_slot
        self._lines = source if isinstance(source, LinesSource) else None
        self._table = source.lines if isinstance(source, LinesSource) else source
        known = SchemaNotes.model_validate(cache.notes)
        self.netsuite, self._relation = self._table.netsuite, relation_of(export, self._table.selectable, known)
        if not self._relation.key:
            raise UsageError(
                f"exports.{export.name} cannot be verified, as its rows have no key to compare them by. Name a "
                "`key`. Without one, a full load and a delta's `run --reconcile` each read every row."
            )
        self._timestamps, self._key = known.timestamps, key_of(self._relation, cache.columns)
        by_name = {column.name: column for column in cache.columns}
        for name in export.verify_sums or ():
            if name not in by_name or by_name[name].kind not in ("integer", "decimal"):
                raise UsageError(
                    f"exports.{export.name}.verify_sums: {name!r} is not one of the export's integer or decimal "
                    "columns. Add it to `columns`, or give its type in `column_types`."
                )
        if any(column.kind in ("boolean", "timestamp") for column in self._key.columns):
            raise UsageError(f"exports.{export.name}.key: a boolean or a timestamp in the key cannot be compared.")
        is_numeric = self._key.is_numeric and len(self._key.columns) <= MOST_KEY_COLUMNS
        sums = export.verify_sums or ()
        rounds = [places if by_name[name].type == "decimal" else None for name in sums]
        self.shape = Shape(len(self._key.columns), is_numeric, PARENT if self._lines else None, sums, rounds)
        names = dict.fromkeys([*self._relation.key, *([PARENT] if self._lines else []), *self.shape.sums])
        self._columns = [by_name[name] for name in names]
        self.compared = list(dict.fromkeys([*self._relation.key, *self._timestamps, *sums]))
        self._in_source = self._relation.conditions(Window(full=True))
        self._loaded = self._since_start()

    @property
    def has_timestamps(self) -> bool:
        return bool(self._timestamps or self._lines)

    @property
    def can_look_outside_where(self) -> bool:
        return bool(self._relation.where) and self._relation.key_is_sure

    def digests(self, spans: Sequence[Span]) -> list[Digest]:
        sums, rounds = self.shape.sums, self.shape.rounds
        digests: list[Digest] = self._in_slot(
            lambda: read_digests(self.netsuite, self._key, self._timestamps, sums, rounds, self._loaded, spans)
        )
        return digests

    def list_span(self, span: Span, take: Take) -> None:
        self._list([*self._loaded, *span.conditions(self._key.expressions[0])], take)

    def list_keys(self, keys: Collection[str], take: Take, *, even_outside_where: bool = False) -> None:
        for condition in self._key.among([key_parts(key, len(self._key.columns)) for key in keys]):
            self._list([*(self._relation.scope if even_outside_where else self._in_source), condition], take)

    def list_changed(self, changed: Collection[str], take: Take) -> None:
        if self._lines is None:
            self.list_keys(changed, take)
            return
        parents = sorted(map(int, changed))
        for start in range(0, len(parents), _PAGE):
            self._list([*self._in_source, self._lines.of(parents[start : start + _PAGE])], take)

    def changed_since(self, watermark: datetime) -> set[str]:
        source = self._lines.parents if self._lines else self._table
        relation, since, changed = source.selectable.relation, Window(start=watermark, full=False), set[str]()
        key = Key(relation, [self._columns[0].model_copy(update={"name": "id"})]) if self._lines else self._key
        note = Relay(lambda records: changed.update(record.key for record in records))
        if self.has_timestamps:
            # Outside `where`, only NetSuite's own key is sure to identify a row.
            conditions = (
                [*relation.scope, *relation.within(since)] if relation.key_is_sure else relation.conditions(since)
            )
            self._read(key, Projection(relation, key.columns, ()), conditions, note)
        if source.export.record and relation.key_is_sure and relation.key == ("id",):
            type_, window = record_type(source.export.record), LogWindow(since, watermark)
            reading = Reading(window=since, columns=list(key.columns), key=["id"])
            # Without the permission, a later deletion shows as an extra row, which it is.
            with suppress(RefusedError):
                for removals in (named_deletions(type_, key, window), other_deletions(type_, key, window)):
                    reader = RemovalReader(self.netsuite, removals, reading, _EVERYTHING, Tally(0, 0), _PAGE, note)
                    self._in_slot(partial(reader.read, None))
        return changed

    def _since_start(self) -> list[str]:
        since = Window(start=self._export.starts_at, full=True)
        if self._lines is None or since.start is None:
            return self._relation.conditions(since)
        return [
            *self._in_source,
            self._lines.parents.selectable.relation.is_parent(self._relation.column(PARENT), since),
        ]

    def _list(self, conditions: Sequence[str], take: Take) -> None:
        projection = Projection(self._relation, self._columns, self._timestamps)
        self._read(
            self._key, projection, conditions, Relay(lambda read: take([self.shape.entry(one.row) for one in read]))
        )

    def _read(self, key: Key, projection: Projection, conditions: Sequence[str], output: Relay) -> None:
        def read() -> None:
            with Prefetcher(self._table.new_executor(1)) as prefetcher:
                RangeReader(
                    self.netsuite, key, projection, conditions, _EVERYTHING, None, _PAGE, None, [], output, prefetcher
                ).read()

        self._in_slot(read)
