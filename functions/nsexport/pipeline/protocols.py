"""What a source or a destination has to give the pipeline. The registry names each of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple

import orjson

from nsexport import registry
from nsexport.config import Export, Feed
from nsexport.config.feeds import mode_of
from nsexport.jobs.job import Job
from nsexport.model.manifest import Manifest
from nsexport.model.records import Record
from nsexport.model.rows import ADDED_FIELDS
from nsexport.model.source import Host, Source, Traits
from nsexport.pipeline.plans import Commit, Plan
from nsexport.pipeline.runtime import Runtime, Step
from nsexport.pipeline.schema import Schema
from nsexport.pipeline.slices import LineWriter, Writer
from nsexport.pipeline.staged import Staged

# It says what a record's event says. Equal records get equal ids, unless the run that is passed differs.
Describe = Callable[[Record, str | None], dict[str, Any]]

_FIRST_DELIVERY, _ACKNOWLEDGEMENT = 4, 9


class Prepared(NamedTuple):
    # `deliver` gets this, and the bookmark keeps `state`. Both are JSON.
    content: Any
    state: Any = None
    # It holds so many values with fewer places than they have.
    rounded: int = 0
    # It sends so many events.
    events: int = 0
    # After this run it holds rows that no poll would put right.
    needs_full_load: bool = False


@dataclass(frozen=True)
class Destination:
    """Only `deliver` has to be written. By default it is given the run's rows as staged files of JSON Lines."""

    runtime: Runtime
    name: str

    # When such a destination is added to a running delta, the next run is a full load. It gets backfills too.
    needs_history = True
    # Nothing of its delivery counts until all of it does.
    is_atomic = False
    # Each end of a run leaves a notice for `Runtime.announce`.
    announces_runs = False

    @staticmethod
    def identity(feed: Feed) -> Any:
        """A change in this JSON value brings a full load."""
        return True

    @staticmethod
    def preload() -> None:
        """Imports the large libraries that a run with rows will need, while the process waits for NetSuite."""

    def schema(self, plain: Schema, settings: Any) -> Schema:
        """A destination that is strict about names or types puts its own rules on every row of the run."""
        return plain

    def check_can_follow(self, step: Step, plan: Plan) -> None:
        """Raises FullLoadNeeded if it cannot add this poll's rows to those that it holds."""

    def plan(self, step: Step, plan: Plan) -> Any:
        """Returns the JSON value that is `plan.settings[name]` for the rest of the run. It may refuse the run."""

    def jobs(self, stage: int, plan: Plan) -> list[Job]:
        return [Job(id=f"{stage}-{self.name}", kind="deliver", partition_info=self.name, is_atomic=self.is_atomic)]

    def writer(self, step: Step, schema: Schema) -> Writer:
        return LineWriter(f"{self.name}.jsonl.gz", lambda records: (orjson.dumps(record.row) for record in records))

    def prepare(self, step: Step, staged: Staged, manifest: Manifest) -> Prepared:
        """It runs before the commit, and may still refuse it."""
        return Prepared(staged.parts_for(self.name))

    def checks(self, content: Any) -> Iterable[Callable[[], object]]:
        """Each raises LostFileError for a work file that `deliver` will need. They run before any other delivery."""
        return ()

    def log_in(self) -> None:
        """Where its jobs need a slot, it makes one request here that changes nothing."""

    def is_delivered(self, step: Step) -> bool:
        """It is asked when the run's work files are lost, and may know that an earlier try got through."""
        return False

    def deliver(self, step: Step, commit: Commit) -> None:
        """It may run again, or twice at once, from any checkpoint, and after the export was changed or removed."""
        raise NotImplementedError

    def tidy(self, feed: Feed) -> None:
        """The sweep calls this each time. It is safe beside a run."""


@dataclass(frozen=True)
class SourceKind:
    open: Callable[[Runtime, Any, Host], Source]
    # It is given the account, the feed, and the name that event ids are made of, if that may be another.
    describer: Callable[[str, Any, str | None], Describe]
    traits: Traits = field(default_factory=Traits)
    added_fields: frozenset[str] = ADDED_FIELDS
    # It tells the source what was published. It works as a destination does, after all the others.
    acknowledge: type[Destination] | None = None


def kind_of(feed: Feed) -> SourceKind:
    name = feed.source if isinstance(feed, Export) else ""
    kind: SourceKind = resolve_name(registry.SOURCES_OF_MODES.get(mode_of(feed)) or registry.SOURCES[name])
    return kind


def open_source(runtime: Runtime, feed: Feed, host: Host) -> Source:
    return kind_of(feed).open(runtime, feed, host)


def destination_type(name: str) -> type[Destination]:
    """An acknowledgement has the name of its source's mode."""
    found = resolve_name(registry.DESTINATIONS.get(name) or registry.SOURCES_OF_MODES[name])
    type_: type[Destination] = getattr(found, "acknowledge", found)
    return type_


def stage_for(name: str) -> int:
    """Stages sort as text, so each has one digit. Deliveries follow the commit, and acknowledgements come last."""
    stages = {known: stage for stage, known in enumerate(registry.DESTINATIONS, _FIRST_DELIVERY)}
    assert max(stages.values()) < _ACKNOWLEDGEMENT, "the registry has more destinations than there are stages"
    return stages.get(name, _ACKNOWLEDGEMENT)


def destinations(runtime: Runtime, names: Iterable[str]) -> Sequence[Destination]:
    return [destination_type(name)(runtime, name) for name in names]


def schema_of(runtime: Runtime, feed: Feed, plan: Plan | None = None) -> Schema:
    """Without a plan it serves a preview or a check."""
    kind = kind_of(feed)
    schema = Schema(feed, kind.added_fields, kind.traits.is_log)
    for destination in destinations(runtime, feed.to):
        schema = destination.schema(schema, plan and plan.settings.get(destination.name))
    schema.add_read(plan.reading.columns if plan else ())
    return schema
