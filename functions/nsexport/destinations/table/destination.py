"""`to = ["table"]`: the export's current state, or its log, as an Apache Iceberg table."""

from importlib import import_module

from nsexport.config import Export, Feed
from nsexport.config.feeds import feeds_of, mode_of
from nsexport.config.hashes import origin_hash, source_hash
from nsexport.destinations.table import upkeep
from nsexport.destinations.table.changes import (
    Change,
    ColumnHistory,
    fields_after,
    first_new,
    labels_of_run,
    read_types,
)
from nsexport.destinations.table.columns import added_types, widest
from nsexport.destinations.table.jobs import commit_job, split_job
from nsexport.destinations.table.metadata import location_of
from nsexport.destinations.table.pieces import Piece, PieceWriter, TableValues
from nsexport.destinations.table.versions import ForeignTableError, Version, current_of, stored_versions
from nsexport.jobs.job import Job
from nsexport.model.catalog import table_name
from nsexport.model.errors import NotResumableError
from nsexport.model.fingerprint import fingerprint
from nsexport.model.manifest import Manifest
from nsexport.model.source import FullLoadNeeded
from nsexport.model.stored import Part
from nsexport.pipeline.bookmarks import can_build_on
from nsexport.pipeline.plans import Commit, Plan
from nsexport.pipeline.protocols import Destination, Prepared, schema_of
from nsexport.pipeline.rejections import cannot_keep, check_keyless, held_back, note_keyless
from nsexport.pipeline.runtime import Runtime, Step, feed_of
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import Writer
from nsexport.pipeline.staged import Staged


class State(Part):
    columns: ColumnHistory = ColumnHistory()
    # This work file has a hash of each row without a key that the last full load rejected.
    keyless: str | None = None
    withheld: list[str] = []
    # These tell of the runs since the last full load, of which the table itself keeps no trace.
    has_dropped: bool = False
    last_deletion: str = ""

    @classmethod
    def of(cls, runtime: Runtime, export: str) -> "State":
        return cls.model_validate(runtime.state_of(export).bookmark.states.get("table", {}))


def is_log(feed: Feed) -> bool:
    """A feed with no current state appends to its table."""
    return (
        not isinstance(feed, Export)
        or feed.mode == "once"
        or bool(feed.loader and mode_of(feed) == "delta" and not feed.key)
    )


class Table(Destination):
    @staticmethod
    def preload() -> None:
        for name in ("arrow", "delivery", "manifests"):
            import_module(f"{__package__}.{name}")

    def schema(self, plain: Schema, settings: object) -> Schema:
        plain.value_checks.append(TableValues())
        return plain

    def check_can_follow(self, step: Step, plan: Plan) -> None:
        if is_log(feed := feed_of(step)):
            return
        if not self._can_follow(step, plan, version := self._version(step)):
            raise FullLoadNeeded("The table was dropped, or its rows have another source or key.")
        now, before = read_types(schema_of(self.runtime, feed, plan)), State.of(self.runtime, feed.name).columns.read
        # A transform may have made other columns of one that has gone.
        gone = first_new(before, now) if feed.transform and not step.run.traits.runs_user_code else None
        if version and version.files and (label := first_new(now, before) or gone):
            raise FullLoadNeeded(f"The table's rows were read before the column {label!r} changed.")

    def plan(self, step: Step, plan: Plan) -> None:
        """It finds a table that cannot be written before a long read does."""
        export, version, appends = step.run.export, self._version(step), is_log(feed_of(step))
        if version and version.is_log and version.files and not appends:
            raise NotResumableError(
                f"The table {table_name(export)} is a log, whose rows cannot be read again, and this run would replace "
                f"them. Give the export another name, or run `nsexport tables --drop {export}`."
            )
        if version is None and appends and stored_versions(self.runtime.blobs, export):
            raise ForeignTableError(
                f"The table {table_name(export)} was dropped, and its rows cannot be read again. Run `nsexport tables "
                f"--reclaim {export}` to put it back, or `nsexport tables --drop {export}` to start an empty one."
            )

    def jobs(self, stage: int, plan: Plan) -> list[Job]:
        return []

    def writer(self, step: Step, schema: Schema) -> Writer:
        return PieceWriter(schema)

    def prepare(self, step: Step, staged: Staged, manifest: Manifest) -> Prepared:
        schema, parts, version = staged.schema, staged.parts_for(self.name), self._version(step)
        feed, state = schema.feed, State.of(self.runtime, step.run.export)
        pieces = [Piece.model_validate(piece) for part in parts for piece in part["pieces"]]
        has_state = step.run.mode in ("all", "delta") and not is_log(feed)
        # A sample takes the place of whatever the table held, and a log starts with none of a current state.
        replaces = manifest.full_load if has_state else not (is_log(feed) and version and version.is_log)
        if has_state and not replaces and not self._can_follow(step, staged.plan, version):
            raise NotResumableError(f"The table was dropped. Run `nsexport run {feed.name}`, which loads it in full.")
        knows_all = has_state and not (feed.transform or step.run.traits.runs_user_code)
        change = Change(
            base=version.snapshot.id if version else None,
            fields=fields_after(version, schema, pieces, replaces=replaces, knows_all=knows_all),
            pieces=pieces,
            replaces=replaces,
            # A delta gives a `_key` even to rows that have no key.
            is_sorted=has_state and (bool(manifest.key) or step.run.mode == "delta"),
            is_log=is_log(feed),
            identity=_identity(feed, staged.plan),
            keeps_deletions=schema.is_log,
            synced_at=self.runtime.clock.now().replace(microsecond=0),
        )
        if has_state and replaces:
            state = self._replace(step, staged, manifest, version, change, state)
        is_behind = has_state and not replaces and _is_behind(step, schema, version, change, state.columns)
        state.has_dropped |= manifest.dropped > 0
        state.last_deletion = step.run.id if any(piece.has_deletions for piece in pieces) else state.last_deletion
        is_placed = version and version.location == location_of(self.runtime.blobs, feed.name)
        is_idle = version and is_placed and change.leaves_alone(version) and not step.run.repair
        for job in () if is_idle else (split_job(), commit_job()):
            self.runtime.jobs(step.run).create(job.id, job)
        return Prepared(
            change.model_dump(mode="json"),
            state.model_dump() if has_state else None,
            rounded=sum(part["rounded"] for part in parts),
            # The rows of another mode are no part of the current state.
            needs_full_load=is_behind or not (has_state or step.run.mode == "delta"),
        )

    def _replace(
        self, step: Step, staged: Staged, manifest: Manifest, version: Version | None, change: Change, state: State
    ) -> State:
        """Has a full load keep the earlier version of each row that it rejected, and returns the state after it."""
        export, found = staged.schema.feed, self.runtime.state_of(step.run.export)
        assert isinstance(export, Export), "only an export has a full load"
        keys, keyless = held_back(step, staged.slices, has_key=bool(manifest.key))
        is_same_source = found.bookmark.source_hash in (None, source_hash(export))
        if (keys or keyless) and version and version.files and is_same_source and not found.may_drop_rejected:
            check_keyless(step, keyless, state.keyless, has_key=bool(manifest.key))
            if keys:
                is_same = can_build_on(found.bookmark, export) and set(manifest.withheld) <= set(state.withheld)
                _check_can_keep(step, export, version, change, is_same=is_same)
                change.held = sorted(keys)
        labels, history = labels_of_run(staged.schema), state.columns
        optional = [label for label in (*history.optional, *history.missed) if label in labels]
        return State(
            columns=ColumnHistory(read=read_types(staged.schema), optional=optional),
            keyless=note_keyless(step, keyless, "keyless-table.json"),
            withheld=manifest.withheld,
        ).in_place_of(state)

    def deliver(self, step: Step, commit: Commit) -> None:
        feed = feeds_of(self.runtime.config).get(step.run.export)
        if self.runtime.tables is None or (feed and self.name not in feed.to and not self.is_delivered(step)):
            raise NotResumableError('"table" was taken out of `to` while this run was under way. Run it again.')
        from nsexport.destinations.table import delivery

        delivery.deliver(step, Change.model_validate(commit.prepared[self.name]))

    def is_delivered(self, step: Step) -> bool:
        return (version := self._version(step)) is not None and version.snapshot.run == step.run.id

    def tidy(self, feed: Feed) -> None:
        upkeep.tidy_if_due(self.runtime, feed.name, feed.keep_snapshots)

    def _can_follow(self, step: Step, plan: Plan, version: Version | None) -> bool:
        if version:
            return version.is_sorted and version.identity == _identity(feed_of(step), plan)
        # A person who sets the watermark before the first run has chosen to do without the earlier rows.
        bookmark = self.runtime.state_of(step.run.export).bookmark
        return bookmark.is_set_by_hand and not bookmark.has_published

    def _version(self, step: Step) -> Version | None:
        return current.version if (current := current_of(self.runtime, step.run.export)) else None


def _identity(feed: Feed, plan: Plan) -> str:
    return fingerprint({"origin": origin_hash(feed) if isinstance(feed, Export) else None, "key": plan.reading.key})


def _check_can_keep(step: Step, export: Export, version: Version, change: Change, *, is_same: bool) -> None:
    if version.identity != change.identity or not version.is_sorted:
        raise cannot_keep(step, "The table has another key, so their earlier versions cannot be found")
    if export.transform and not is_same:
        raise cannot_keep(step, "Their earlier versions are not what the transform would make of them now")
    for old, new in change.retyped(version):
        if widest([old.type, new.type]) != new.type:
            raise cannot_keep(step, f"Their earlier versions have the column {old.label!r} as {old.type}")
    before, now = ({field.label for field in fields} for fields in (version.fields, change.fields))
    if export.transform:
        with_values = {field.id for field in version.fields if not field.is_open}
        for field in change.fields:
            field.is_open &= field.id not in with_values
        # A transform's columns are those of the rows that it returned, so a rejected row's own may be missing.
        at, names = -len(added_types(of_listener=False)), {field.name for field in change.fields}
        change.fields[at:at] = [one for one in version.fields if one.label not in now and one.name not in names]
    elif before - now and now - before:
        raise cannot_keep(step, f"Their earlier versions' column {min(before - now)!r} may have another name now")


def _is_behind(step: Step, schema: Schema, version: Version | None, change: Change, history: ColumnHistory) -> bool:
    """Tells whether the table's other rows were made with other columns than this run's. It changes `history`."""
    read, is_of_user = read_types(schema), step.run.traits.runs_user_code
    is_new = first_new(read, history.read) is not None
    history.read = history.read | read if is_of_user else read
    if not (version and version.files):
        return False
    before, labels = {field.label for field in version.fields}, labels_of_run(schema)
    if (is_of_user or schema.feed.transform) and any(piece.has_upserts for piece in change.pieces):
        history.missed = sorted(before - {*labels, *history.optional, *added_types(of_listener=False)})
    return is_new or bool(history.missed or change.retyped(version)) or not before.issuperset(labels)
