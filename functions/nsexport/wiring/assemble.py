"""Joins the job runner, the pipeline and NetSuite. `local` and `aws` pick the backends."""

import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date

from nsexport.config import Config
from nsexport.destinations.events.run_events import announce
from nsexport.migrations.table import UpgradingTable
from nsexport.model.catalog import Catalog, TableCatalog
from nsexport.model.clock import Clock, SystemClock
from nsexport.model.ports import Blobs, Bus, Process, Queue, Table, Topic
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.credentials import Credentials, OAuth2Credentials, parse_credentials
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.work import Pipeline


@dataclass(frozen=True)
class Surroundings:
    clock: Clock = field(default_factory=SystemClock)
    new_id: Callable[[], str] = lambda: uuid.uuid4().hex[:16]
    new_executor: Callable[[int], Executor] = ThreadPoolExecutor


class Connection:
    """Holds the NetSuite client for the present secret. It outlives a run, so that its access token does."""

    def __init__(self, config: Config, clock: Clock, read_secret: Callable[[], str], origin: str) -> None:
        self._config, self._clock, self._read_secret, self._origin = config, clock, read_secret, origin
        self._lock = threading.Lock()
        self._current: tuple[str, Credentials, NetSuite] | None = None

    def client(self) -> NetSuite:
        return self._refresh()[2]

    def fingerprint(self) -> str:
        return self._refresh()[1].fingerprint

    def certificate_expiry(self) -> date | None:
        credentials = self._refresh()[1]
        return credentials.certificate_expires if isinstance(credentials, OAuth2Credentials) else None

    def _refresh(self) -> tuple[str, Credentials, NetSuite]:
        secret = self._read_secret()
        with self._lock:
            if self._current is None or self._current[0] != secret:
                credentials, settings = parse_credentials(secret, self._origin), self._config.netsuite
                client = NetSuite(
                    rest_url=settings.rest_url,
                    restlet_host=settings.restlet_host,
                    account=settings.account,
                    credentials=credentials,
                    clock=self._clock,
                )
                self._current = (secret, credentials, client)
            return self._current


def assemble(
    config: Config,
    *,
    table: Table,
    queue: Queue,
    deliver_queue: Queue,
    blobs: Blobs,
    bus: Bus,
    process: Process,
    connection: Connection,
    read_loader_secret: Callable[[str, str], str],
    surroundings: Surroundings,
    topic: Topic | None = None,
    console_url: str | None = None,
    catalog: Catalog | None = None,
    tables: TableCatalog | None = None,
    worker_queues: Mapping[str, Queue] | None = None,
) -> Runtime:
    return Runtime(
        config=config,
        table=UpgradingTable(table),
        queue=queue,
        urgent_queue=deliver_queue,
        blobs=blobs,
        bus=bus,
        topic=topic,
        console_url=console_url,
        catalog=catalog,
        tables=tables,
        worker_queues=worker_queues or {},
        clock=surroundings.clock,
        process=process,
        new_id=surroundings.new_id,
        new_executor=surroundings.new_executor,
        concurrency=config.netsuite.concurrency,
        work=Pipeline(),
        announce=announce,
        netsuite=connection.client,
        read_secret=read_loader_secret,
        credentials_fingerprint=connection.fingerprint,
        certificate_expiry=connection.certificate_expiry,
    )
