"""`--local DIR`: SQLite, a folder, and threads in place of Lambdas."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from nsexport.backends.local.blobs import FolderBlobs
from nsexport.backends.local.bus import SqliteBus
from nsexport.backends.local.process import LocalProcess
from nsexport.backends.local.queue import MemoryQueue
from nsexport.backends.local.table import SqliteTable
from nsexport.backends.local.tables import SqliteTables
from nsexport.config import Config
from nsexport.config.feeds import feeds_of
from nsexport.destinations.http.poster import target_of
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.events import Event
from nsexport.model.interpreter import share_one_heap
from nsexport.operations.deliver_saves import handle_message, parse_message
from nsexport.operations.sweep import sweep_export, tidy_destinations
from nsexport.pipeline.protocols import destination_type
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring.assemble import Connection, Surroundings, assemble

CREDENTIALS_VARIABLE = "NSEXPORT_CREDENTIALS"
_IDLE_SECONDS = 0.05
_STATE_FILE = "state.sqlite"


def credentials_from_environment() -> str:
    if not (secret := os.environ.get(CREDENTIALS_VARIABLE, "").strip()):
        raise UsageError(
            f"{CREDENTIALS_VARIABLE} is not set. Set it to a JSON object with client_id, certificate_id and "
            "private_key (OAuth 2.0), or with consumer_key, consumer_secret, token_id and token_secret."
        )
    return secret


def _secret_from_environment(name: str, secret_id: str) -> str:
    variable = f"NSEXPORT_{name.upper().replace('-', '_')}"
    if not (secret := os.environ.get(variable)):
        raise UsageError(f"{variable} is not set. With --local, set it to the text of the secret {secret_id}.")
    return secret


def check_was_used(folder: Path) -> None:
    """Opening a deployment would make the folder, so that a mistyped one would pass for an empty export."""
    if not any((folder / name).exists() for name in (_STATE_FILE, "files")):
        raise UsageError(
            f"--local {folder} holds nothing of nsexport's. Name the folder that `nsexport run` or `listen` was given."
        )


class LocalDeployment:
    poll_seconds = 0.1
    works_unattended = False

    def __init__(
        self, config: Config, folder: Path, read_secret: Callable[[], str] = credentials_from_environment
    ) -> None:
        self.description = f"folder {folder}"
        surroundings = Surroundings()
        try:
            self._process = LocalProcess(folder / "processes")
            self._table = SqliteTable(folder / _STATE_FILE)
        except OSError as error:
            raise UsageError(f"--local {folder} cannot hold nsexport's state: {error}. Name another folder.") from error
        self._queue = MemoryQueue(surroundings.clock)
        self._bus = SqliteBus(folder / "events.sqlite")
        self.connection = Connection(config, surroundings.clock, read_secret, CREDENTIALS_VARIABLE)
        self.runtime: Runtime = assemble(
            config,
            table=self._table,
            queue=self._queue,
            deliver_queue=self._queue,
            blobs=FolderBlobs(folder),
            bus=self._bus,
            process=self._process,
            connection=self.connection,
            read_loader_secret=_secret_from_environment,
            surroundings=surroundings,
            tables=SqliteTables(folder / "tables" / "catalog.sqlite"),
        )

    def check_can_run(self, *exports: str) -> None:
        """The workers read the same file as the caller, and the same variables."""
        for found in filter(None, map(self.runtime.config.exports.get, exports)):
            for name, secret_id in found.secrets.items():
                _secret_from_environment(f"secret_{name}", secret_id)
        for feed in filter(None, map(feeds_of(self.runtime.config).get, exports)):
            if "http" in feed.to:
                target_of(self.runtime, feed)

    def sent_events(self, export: str) -> Iterator[Event]:
        return self._bus.sent(export)

    def count_dead_letters(self) -> int:
        """No message outlives the process."""
        return 0

    def take_dead_letters(self, is_wanted: Callable[[str], bool], *, send_again: bool) -> int:
        return 0

    @contextmanager
    def working_on(self, *exports: str) -> Iterator[Callable[[], None]]:
        """Run the workers. The caller calls what is yielded now and then, in place of the sweep Lambda."""

        def upkeep() -> None:
            check()
            for name in (name for export in exports for name in self.runtime.state_of(export).names):
                sweep_export(self.runtime, self.runtime.state_of(name))
            tidy_destinations(self.runtime, feeds_of(self.runtime.config).keys() & exports)

        with self.serving(self.runtime.config.workers_for(exports)) as check:
            self._preload_for(exports)
            yield upkeep
        upkeep()

    def _preload_for(self, exports: Collection[str]) -> None:
        """A poll may find nothing to publish, so only an export with no watermark is sure to need the libraries."""
        for name, feed in feeds_of(self.runtime.config).items():
            if name in exports and self.runtime.state_of(name).bookmark.watermark is None:
                for destination in feed.to:
                    destination_type(destination).preload()

    @contextmanager
    def serving(self, workers: int) -> Iterator[Callable[[], None]]:
        """The workers handle only what this process queues. What is yielded raises once one of them has crashed."""
        stop = threading.Event()
        crashes: list[Exception] = []

        def serve() -> None:
            try:
                while not stop.is_set():
                    if body := self._queue.receive(_IDLE_SECONDS):
                        handle_message(self.runtime, parse_message(body))
            except Exception as error:
                crashes.append(error)

        def check() -> None:
            # The crashed worker's job stays leased to this process, so only leaving frees it.
            for crash in crashes:
                raise NsexportError(f"The state in {self.description} could not be kept: {crash}") from crash

        share_one_heap()
        threads = [threading.Thread(target=serve, daemon=True) for _ in range(workers)]
        for thread in threads:
            thread.start()
        try:
            yield check
        finally:
            stop.set()
        for thread in threads:
            thread.join(_IDLE_SECONDS * 2)

    def forget_expired(self) -> None:
        self._table.delete_expired(self.runtime.clock.now())

    def close(self) -> None:
        self._process.close()
