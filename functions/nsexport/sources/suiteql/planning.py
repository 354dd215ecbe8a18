"""The plan of one run of a table or a query: its columns, its key and its partitions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from nsexport.config import Export
from nsexport.migrations import schema_cache as first_release
from nsexport.model.columns import Column
from nsexport.model.errors import IncompleteError, RefusedError, ServerFailedError, UsageError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.request import Reconcile, Request, Window
from nsexport.model.source import FullLoadNeeded, Host, Reading, SchemaCache, SourcePlan
from nsexport.netsuite import deletion_log, sql
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.suiteql.buckets import Skipped
from nsexport.sources.suiteql.changes import Changes
from nsexport.sources.suiteql.checksums import CHECKSUMS
from nsexport.sources.suiteql.comparing import compared
from nsexport.sources.suiteql.counts import Count, count
from nsexport.sources.suiteql.keys import Key
from nsexport.sources.suiteql.ordering import Ordering
from nsexport.sources.suiteql.overlap import Overlap
from nsexport.sources.suiteql.partitions import Partition
from nsexport.sources.suiteql.projection import published_type
from nsexport.sources.suiteql.relation import MOST_NAMED_COLUMNS, Relation
from nsexport.sources.suiteql.removals import log_turned_empty_error
from nsexport.sources.suiteql.retries import retries_due
from nsexport.sources.suiteql.rounds import Question
from nsexport.sources.suiteql.schema_notes import SchemaNotes, Selectable
from nsexport.sources.suiteql.sizing import Sizing
from nsexport.sources.suiteql.survey import Survey
from nsexport.sources.visibility_check import VisibilityCheck, check_can_poll

_COLUMNS_KEPT_FOR = timedelta(days=1)
# With fewer slots a round takes longer, and asks no less.
_NARROWEST_ROUND = 4


def relation_of(export: Export, selectable: Selectable, known: SchemaNotes) -> Relation:
    relation = selectable.relation
    key = relation.key if known.key is None else tuple(known.key)
    as_text = {
        name: type_
        for name, type_ in known.types.items()
        if type_ in sql.DATED and export.column_types.get(name, published_type(type_)) == "text"
    }
    is_sure = relation.key_is_sure and bool(key)
    lead = key[0] if key and selectable.tracking.is_whole else relation.lead
    if export.column_types.get(lead or "", "integer") != "integer":
        lead = None
    return replace(
        relation, key=key, lead=lead, key_is_sure=is_sure, dates_as_text=as_text, visibility=known.visibility
    )


def key_of(relation: Relation, columns: Sequence[Column]) -> Key:
    by_name = {column.name: column for column in columns}
    return Key(relation, [by_name[name] for name in relation.key])


@contextmanager
def blaming_columns(export: Export) -> Iterator[None]:
    try:
        yield
    except ServerFailedError as error:
        where = "in `columns`" if export.record else "in the query's SELECT list"
        raise ServerFailedError(
            f"{error} NetSuite does not say which column it fails on: list only those that you need {where}, "
            "and halve the list until it works."
        ) from error


@dataclass
class Planner:
    runtime: Runtime
    export: Export
    selectable: Selectable
    host: Host
    request: Request
    cache: SchemaCache
    now: datetime

    def __post_init__(self) -> None:
        self.netsuite, self.concurrency, self.window = (
            self.runtime.netsuite(),
            self.runtime.concurrency,
            self.request.window,
        )
        self.before = SchemaNotes.model_validate(self.cache.notes or {})
        self._met_since = [column.name for column in self.cache.columns if column.name not in self.before.names]
        self._visibility_check = VisibilityCheck(self.runtime, self.export, self.host)
        visibility = self._visibility_check.known(is_full=self.window.full, cached=self.before.visibility)
        afresh: dict[str, object] = {"starred": [], "visibility": visibility, "overlap_sums": None}
        self._known = self.before.model_copy(update=afresh, deep=True)
        self._is_learnt = False
        to_confirm = self.before.model_copy(update={"names": [*self.before.names, *self._met_since]})
        self._survey = Survey(
            self.netsuite, self.export, self.selectable, self.host, to_confirm, is_full=self.window.full
        )

    def describe(self, *, may_be_stale: bool) -> Reading:
        if self._has_other_settings or not may_be_stale:
            self._learn()
        return self._reading(None)

    def plan_comparison(self, partitions: Sequence[Partition] | None = None) -> SourcePlan:
        """The partitions are read whole. By default they cover every key."""
        if isinstance(self.request, Reconcile) and self.request.of_pass.partitions:
            planned = SourcePlan(self.describe(may_be_stale=False), [])
        else:
            planned = self.plan(may_cut=partitions is None)
            key, cuts = self._key(), [one["through"][0] for one in planned.partitions if one["through"]]
            is_ordered = key.is_summable if key.columns else self.ordering().has_lead
            planned = replace(
                planned, partitions=partitions or compared([int(Decimal(cut)) for cut in cuts if is_ordered])
            )
        planned.reading.is_unfiltered = self._is_unfiltered
        return planned

    def ordering(self) -> Ordering:
        """It is the same in every run that has these columns, whatever a star brought."""
        known = self._known.model_copy(update={"names": sorted(self._known.names), "starred": []})
        return Ordering.of(self._key().relation, known, self.export.column_types)

    def ask(self, question: Question) -> None:
        self._survey.rounds.ask([question])

    @property
    def given_up(self) -> set[str]:
        return self._survey.found.given_up

    def plan(self, *, may_cut: bool = True) -> SourcePlan:
        self._note_history(change_window := self.request.change_window)
        sizing = self._size_full_load(change_window) if self.window.full else self._size_poll(change_window)
        sizing = self._sum_overlap(sizing)
        assert sizing.counted is not None
        sizing.may_cut &= may_cut
        self._finish(sizing)
        known, counted = self._known, sizing.counted
        known.tables_with_rows = sorted(counted.tables_with_rows.intersection(self.selectable.relation.named_tables))
        known.rows = counted.rows if self.window.full else known.rows
        if sizing.visibility is not None:
            known.visibility = sizing.visibility
            self._visibility_check.note(known.visibility)
        if not self.window.full:
            check_can_poll(self.before.visibility, known.visibility)
        known.log_had_rows, known.log_has_zone = deletion_log.TABLE in counted.tables_with_rows, sizing.log_has_zone
        rows = min(counted.rows, self.export.limit) if self.export.mode == "limit" else counted.rows
        expected = rows + sum(tally.rows for name, tally in counted.others.items() if name != "other deletions")
        return SourcePlan(self._reading(change_window), _partitions(sizing), expected, counted.shows_rows)

    def _note_history(self, change_window: Window | None) -> None:
        before, known, tracking, is_full = self.before, self._known, self.selectable.tracking, self.window.full
        request = self.request
        if request.is_partial and request.keys_from is None and tracking.must_know_all_keys:
            raise FullLoadNeeded("The export now needs to know every key that it has published.")
        known.had_index, known.index_is_partial, known.index_from = (
            request.has_index,
            request.is_partial,
            request.keys_from,
        )
        earlier = None if request.resends else before.log_window
        known.log_window = change_window if tracking.deletions_of else None
        known.log_is_continued = bool(
            earlier and earlier.start and earlier.end and change_window and change_window.start
            and earlier.start <= change_window.start <= earlier.end
        )  # fmt: skip
        # A full load asks again, and meets all the entries that a later loose window could.
        known.log_has_zone = None if is_full else before.log_has_zone
        known.log_window_is_exact = bool(known.log_has_zone)

    def _size_full_load(self, change_window: Window | None) -> Sizing:
        # A delta whose source has shown no row loads in full each time, and until it does needs no columns.
        if (
            self.export.mode == "delta"
            and self.before.rows == 0
            and not (self._has_other_settings or self.request.is_doubted)
        ):
            sizing = self._sizing(self._key(), change_window)
            if not self._count(sizing).shows_rows:
                return sizing
        relation, early = replace(self.selectable.relation, visibility=self._known.visibility), None
        if relation.key_is_sure:
            early = self._sizing(
                Key(relation, [Column(name=name, type="integer") for name in relation.key]), change_window
            )
        self._learn(early.early_questions if early else list)
        key = self._key()
        sizing = (
            early
            if early and list(early.changes.key.columns) == list(key.columns)
            else self._sizing(key, change_window)
        )
        if (fault := self._count(sizing).key_fault) is None:
            return sizing
        if not self._may_lack_key:
            raise fault
        self._known.key = []
        self._count(sizing := self._sizing(self._key(), change_window))
        return sizing

    def _size_poll(self, change_window: Window | None) -> Sizing:
        """A poll starts from the columns of the last one, and asks about them only when it has rows to read."""
        if self._must_learn:
            self._learn()
        try:
            counted = self._count(sizing := self._sizing(self._key(), change_window))
        except (RefusedError, ServerFailedError):
            if not self._known.log_window_is_exact:
                raise
            self._known.log_has_zone = self._known.log_window_is_exact = False
            counted = self._count(sizing := self._sizing(self._key(), change_window))
        is_of_window = self.window.end is not None and not self.selectable.tracking.is_whole
        if is_of_window and counted.rows and not self.selectable.relation.key_is_sure and not counted.key_fault:
            # A row that shares its key with one outside the window would replace it in the current state.
            everything = self.selectable.relation.conditions(Window(start=self.export.starts_at, full=True))
            counted = count(self.netsuite, self._key(), everything, check_key=True)
        if counted.key_fault:
            raise FullLoadNeeded("The key no longer identifies a row.") if self._may_lack_key else counted.key_fault
        if counted.rows:
            self._learn()
        return sizing

    def _sum_overlap(self, sizing: Sizing) -> Sizing:
        """Returns the sizing of the rows that are still to be read."""
        known, counted = self._known, self._count(sizing)
        # The sums take in only the columns that can be named, and a star may have brought others.
        is_summable = self.window.full or set(self._met_since) <= set(known.names)
        overlap = Overlap.of(sizing.changes, self.ordering(), self.request, self.before.overlap_sums, counted)
        if not (overlap and is_summable and self.before.may_ask_for_checksums(self.now)):
            return sizing
        if CHECKSUMS not in self.given_up:
            self.ask(partial(overlap.take_sums, self.netsuite, partial(self.given_up.add, CHECKSUMS)))
        if CHECKSUMS in self.given_up:
            known.checksums_refused_at = self.now
            return sizing
        if not self.window.full:
            # A poll's count decides what it reads, so it has to take in every row that the sums do.
            sizing = self._sizing(sizing.changes.key, sizing.changes.change_window, overlap.skipped)
            if (counted := self._count(sizing)).key_fault:
                raise counted.key_fault
        known.overlap_sums = overlap.for_next_poll(counted)
        return sizing

    @property
    def _next_overlap(self) -> Window | None:
        start, relation = self.request.next_start, self.selectable.relation
        # A record's own sum would not show a change to its lines.
        if not (start and self.selectable.tracking.rows and relation.timestamps) or relation.lines:
            return None
        is_read = self.window.start is None or self.window.start <= start
        return Window(start=start, end=self.window.end or self.now, full=False) if is_read else None

    def _sizing(self, key: Key, change_window: Window | None, skipped: Skipped | None = None) -> Sizing:
        export, tracking = self.export, self.selectable.tracking
        return Sizing(
            self.netsuite,
            Changes(export, tracking, key, self.window, change_window, self._known, self._next_overlap, skipped),
            self.concurrency,
            self.given_up,
            self.host,
            ordering=None if key.columns else Ordering.of(key.relation, self._known, export.column_types),
        )

    def _count(self, sizing: Sizing) -> Count:
        if sizing.counted is None:
            self._survey.rounds.ask(sizing.questions())
        counted, relation, before = sizing.counted, self.selectable.relation, self.before
        assert counted is not None
        if not counted.shows_rows and relation.named_columns > MOST_NAMED_COLUMNS:
            raise IncompleteError(
                f"The query shows no rows, which is how some accounts answer a list of over {MOST_NAMED_COLUMNS} "
                "columns. Select fewer, or use a star."
            )
        if not self.export.allow_empty:
            counted.check_still_shows([name for name in before.tables_with_rows if name in relation.named_tables])
        is_log_empty = deletion_log.TABLE not in counted.tables_with_rows
        asks_log = self.selectable.tracking.deletions_of and self.request.change_window
        if asks_log and before.log_had_rows and is_log_empty:
            raise log_turned_empty_error()
        return counted

    def _finish(self, sizing: Sizing) -> None:
        while questions := sizing.questions():
            self._survey.rounds.ask(questions)

    @property
    def _settings(self) -> str:
        settings = self.export.model_dump(include={"mode", "on", "columns", "key", "date_field", "column_types"})
        return fingerprint(settings | {"created": self.selectable.relation.created})

    @property
    def _must_learn(self) -> bool:
        return self.window.full or self._has_other_settings

    @property
    def _has_other_settings(self) -> bool:
        return self.before.key is None or self.before.settings_fingerprint != self._settings

    @property
    def _may_lack_key(self) -> bool:
        return self.export.mode in ("all", "limit") or (self.selectable.tracking.is_whole and not self.export.key)

    def _learn(self, others: Callable[[], list[Question]] = list) -> None:
        if self._is_learnt or not (self._must_learn or self._may_have_changed()):
            return
        with blaming_columns(self.export):
            learnt = self._survey.run(max(self.concurrency, _NARROWEST_ROUND), self._retries(), others)
        known, self._is_learnt = self._known, True
        for field in ("names", "withheld", "key", "timestamps", "types", "starred", "lettered", "unselectable"):
            setattr(known, field, getattr(learnt, field))
        known.custom_fields_fingerprint, known.settings_fingerprint = self._custom_fields(), self._settings
        known.learnt_at = self.now
        self._check_columns()
        if not self.window.full and self.before.names:
            self._check_can_build_on()

    def _retries(self) -> int:
        is_asked_for = self.window.full and self.request.is_doubted
        return len(self.before.unselectable) if is_asked_for else retries_due(self.before, self.now)

    def _may_have_changed(self) -> bool:
        before = self.before
        self._survey.list_custom_fields()
        is_current = before.learnt_at is not None and self.now - before.learnt_at < _COLUMNS_KEPT_FOR
        # A pass looks at the columns when it starts, and not again for each share.
        is_current |= isinstance(self.request, Reconcile) and self.request.of_pass.partitions is not None
        # Without the list of custom fields, a dropped one would show only as a refused query.
        is_listed = self._survey.found.custom_fields is not None
        is_unchanged = is_listed and self._custom_fields() == before.custom_fields_fingerprint
        return self.request.is_doubted or bool(self._met_since) or not (is_current and is_unchanged)

    def _custom_fields(self) -> str:
        fields = self._survey.found.custom_fields
        return fingerprint({"fields": fields and fields.model_dump()})

    def _check_columns(self) -> None:
        export, known = self.export, self._known
        types = known.types | export.column_types
        for name in [name for name in known.timestamps if "timestamp" not in (types[name], known.types[name])]:
            if export.mode != "delta" and not export.date_field:
                known.timestamps.remove(name)
                continue
            what = {"date": "a day with no time", sql.LOCAL: "a time with no zone"}.get(
                known.types[name], "no timestamp"
            )
            raise UsageError(
                f"date_field {name!r} is {what}, so it cannot show what changed since the last run. "
                'Name a timestamp, or use mode = "all".'
            )
        if any(types.get(name) == "json" for name in known.key or ()):
            raise UsageError('A `key` column cannot be of type json. Make it "text" in `column_types`.')
        if not (known.key or self._may_lack_key):
            raise no_key_error(export)

    def _check_can_build_on(self) -> None:
        before, known = self.before, self._known
        earlier = {column.name: column.type for column in self.cache.columns}
        for column in self._columns():
            if earlier.get(column.name, column.type) != column.type:
                raise FullLoadNeeded(f"The column {column.name!r} is now {column.type}.")
        if leaked := [name for name in known.withheld if name in earlier]:
            raise FullLoadNeeded(f"The current state holds {leaked[0]!r}, which is now withheld.")
        if missed := self._survey.missed_columns():
            raise FullLoadNeeded(f"The published rows lack the values of {missed[0]!r}.")
        if before.key is None and self.export.record:
            not_in_star = set(self.selectable.expect(None, {}).unstarred).intersection(known.names)
            first_release.check_key(before.names, known.key or [])
            first_release.check_star(
                len(before.names + before.timestamps), self.selectable.takes_every_column, not_in_star
            )

    def _columns(self) -> list[Column]:
        types = self._known.types | self.export.column_types
        return [
            Column(name=name, type=published_type(types.get(name)), type_known=name in types)
            for name in self._known.names
        ]

    def _key(self) -> Key:
        return key_of(relation_of(self.export, self.selectable, self._known), self._columns())

    @property
    def _is_unfiltered(self) -> bool:
        return bool(self.export.record and not self.export.where and self.selectable.tracking.removes_vanished)

    def _reading(self, change_window: Window | None) -> Reading:
        key, notes = list(self._key().relation.key), self._known.model_dump(mode="json")
        columns, withheld = self._columns(), self._known.withheld
        return Reading(
            window=self.window,
            change_window=change_window,
            columns=columns,
            withheld=withheld,
            key=key,
            notes=notes,
            is_unfiltered=self.window.full and self._is_unfiltered,
        )


def no_key_error(export: Export) -> UsageError:
    return UsageError(
        f"exports.{export.name}.key: nsexport knows no key of {repr(export.record) if export.record else 'the query'}, "
        f'and the mode "{export.mode}" needs one. Set `key` to the columns that identify a row, or use mode = "all".'
    )


def _partitions(sizing: Sizing) -> list[Partition]:
    counted, ranges = sizing.counted, sizing.ranges
    assert counted is not None
    assert ranges is not None
    found = {name: tally for name, tally in {"rows": counted.tally, **counted.others}.items() if tally.rows}
    if not found:
        return []
    is_proof = len(ranges) == 1 and sizing.changes.count_is_proof
    parts = {name: list(tally) if is_proof else None for name, tally in found.items()}
    previews = {name: listed for name, listed in counted.previews.items() if is_proof and listed}
    partitions = [
        Partition(after=one["after"], through=one["through"], parts=parts, previews=previews) for one in ranges
    ]
    if skipped := sizing.changes.skipped:
        for partition in partitions:
            partition["skipped"] = skipped
    return partitions
