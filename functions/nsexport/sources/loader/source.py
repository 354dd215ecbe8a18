"""The `loader` source: the user's own Python."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from nsexport.config import Export
from nsexport.contexts import DataSource
from nsexport.model.remembered import Remembered
from nsexport.model.request import Refetch, Replay, Request
from nsexport.model.source import Host, Moment, Output, Reading, SchemaCache, SourcePlan
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.loader.calls import Log, Services, call_loader, call_partitioner
from nsexport.sources.loader.queries import Queries
from nsexport.sources.loader.table import Full, ReplayTable, Table
from nsexport.sources.loader.watch import Watch
from nsexport.sources.visibility_check import VisibilityCheck
from nsexport.usercode.failures import hiding
from nsexport.usercode.functions import import_function
from nsexport.usercode.guest import Guest


@dataclass(frozen=True)
class LoaderSource:
    runtime: Runtime
    export: Export
    host: Host

    def moment(self) -> Moment:
        """A loader picks its own rows, so its watermark is its run's start."""
        return Moment(self.host.started_at, "UTC")

    def plan(self, request: Request, cache: SchemaCache, now: datetime) -> SourcePlan:
        window = request.window.model_copy(update={"end": None})
        reading = Reading(window=window, columns=[], key=list(self.export.key or ()))
        if isinstance(request, Refetch):
            reading.notes = {"replays": [replay.model_dump() for replay in request.repair.replays]}
            return SourcePlan(reading, [None])
        partitions: list[Any] = [None]
        if name := self.export.partitioner:
            guest, services = self._guest_for(name)
            partitions = guest.run(lambda: call_partitioner(self._function(name), services))
            self._watch.finish()
        # One job takes a sample from as many partitions as it needs.
        if self.export.mode == "limit":
            reading.notes, partitions = partitions, [None]
        return SourcePlan(reading, partitions, has_timestamps=bool(self.export.date_field))

    def read(self, reading: Reading, partition_info: Any, output: Output) -> None:
        """The notes are a dict in a repair, and the list of partitions in the mode "limit"."""
        if isinstance(reading.notes, dict):
            for replay in reading.notes["replays"]:
                self._replay(output, Replay(**replay))
            return
        # A full load replaces the current state, so a loader that took only what changed would remove the rest.
        since = None if reading.window.full else reading.window.start
        if self.export.mode != "limit":
            self._load(output, self.host.partition_number, partition_info, since, None)
            return
        room: int | None = self.export.limit
        with suppress(Full):
            for number, info in enumerate(reading.notes, 1):
                if not (room := self._load(output, number, info, since, room)):
                    return

    def _load(self, output: Output, number: int, info: Any, since: datetime | None, room: int | None) -> int | None:
        """Returns the room that is left."""
        guest, services = self._guest_for(self.export.loader)
        table = Table(self.export, output, guest.ask, number, room)
        guest.run(lambda: call_loader(self._function(self.export.loader), services, table, info, since))
        self._watch.finish()
        return table.room

    def _replay(self, output: Output, replay: Replay) -> None:
        guest, services = self._guest_for(self.export.loader)
        table, info = ReplayTable(self.export, output, guest.ask, replay.rows), replay.partition_info
        with suppress(Full):
            guest.run(lambda: call_loader(self._function(self.export.loader), services, table, info, None))

    def _function(self, name: str | None) -> Callable[[Any], object]:
        return import_function(self.runtime.config.folder, name or "")

    def _guest_for(self, function: str | None) -> tuple[Guest, Services]:
        export, host, hide = self.export, self.host, hiding(self._secrets)
        guest = Guest(function or "", host.is_overdue, hide)
        log = Log(lambda level, message: guest.ask(partial(host.log, level, hide(message))))
        return guest, Services(
            DataSource(export.name, deepcopy(export.options), dict(self._secrets)),
            log,
            Queries(lambda call: guest.ask(partial(self._watch.call, call)), export.page_size, log.warning),
        )

    @cached_property
    def _watch(self) -> Watch:
        return Watch(VisibilityCheck(self.runtime, self.export, self.host))

    @Remembered
    def _secrets(self) -> dict[str, str]:
        return {
            name: self.runtime.read_secret(f"secret_{name}", secret_id)
            for name, secret_id in self.export.secrets.items()
        }
