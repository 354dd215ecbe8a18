"""DynamoDB, SQS, S3, EventBridge, Secrets Manager and Glue."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel, ConfigDict
from pydantic_settings import BaseSettings, SettingsConfigDict

from nsexport.backends.aws.blobs import S3Blobs
from nsexport.backends.aws.bus import EventBridgeBus
from nsexport.backends.aws.clients import client
from nsexport.backends.aws.glue import GlueCatalog
from nsexport.backends.aws.glue_tables import GlueTables
from nsexport.backends.aws.process import LambdaProcess
from nsexport.backends.aws.queue import SqsQueue
from nsexport.backends.aws.secret import StoredSecret
from nsexport.backends.aws.table import DynamoTable
from nsexport.backends.aws.topic import SnsTopic
from nsexport.config import Config, load_config
from nsexport.destinations.table.jobs import WORKER
from nsexport.model.catalog import Catalog, TableCatalog
from nsexport.model.ports import Blobs, Bus, Process, Queue, Table, Topic
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring.assemble import Connection, Surroundings, assemble


class Resources(BaseModel):
    model_config = ConfigDict(frozen=True)

    table: str
    queue_url: str
    bucket: str
    prefix: str = ""
    secret: str
    event_bus: str
    # Only the sweep function is told of these two.
    alert_topic: str | None = None
    console_url: str | None = None
    # Only a stack with a listener has this queue.
    deliver_queue_url: str | None = None
    # Only a stack with an Iceberg table has these two.
    table_database: str | None = None
    merge_queue_url: str | None = None


@dataclass(frozen=True)
class AwsBackends:
    config: Config
    table: Table
    queue: Queue
    deliver_queue: Queue
    blobs: Blobs
    bus: Bus
    connection: Connection
    surroundings: Surroundings
    read_loader_secret: Callable[[str, str], str]
    forget_secret: Callable[[], None] = lambda: None
    topic: Topic | None = None
    console_url: str | None = None
    catalog: Catalog | None = None
    tables: TableCatalog | None = None
    merge_queue: Queue | None = None

    def runtime(self, process: Process) -> Runtime:
        return assemble(
            self.config,
            table=self.table,
            queue=self.queue,
            deliver_queue=self.deliver_queue,
            blobs=self.blobs,
            bus=self.bus,
            process=process,
            connection=self.connection,
            read_loader_secret=self.read_loader_secret,
            surroundings=self.surroundings,
            topic=self.topic,
            console_url=self.console_url,
            catalog=self.catalog,
            tables=self.tables,
            worker_queues={WORKER: self.merge_queue} if self.merge_queue else {},
        )


def connect(config: Config, resources: Resources) -> AwsBackends:
    surroundings = Surroundings()
    secret = StoredSecret(client("secretsmanager"), resources.secret)
    sqs = client("sqs")
    table = DynamoTable(client("dynamodb"), resources.table)
    blobs = S3Blobs(client("s3"), resources.bucket, resources.prefix)
    database = config.aws.glue_database
    return AwsBackends(
        config=config,
        table=table,
        queue=SqsQueue(sqs, resources.queue_url),
        # The last listener may have been removed while its run was under way.
        deliver_queue=SqsQueue(sqs, resources.deliver_queue_url or resources.queue_url),
        blobs=blobs,
        bus=EventBridgeBus(client("events"), resources.event_bus),
        connection=Connection(config, surroundings.clock, secret.read, f"The secret {resources.secret}"),
        surroundings=surroundings,
        read_loader_secret=lambda _, secret_id: secret.read_other(secret_id),
        forget_secret=secret.forget,
        topic=SnsTopic(client("sns"), resources.alert_topic) if resources.alert_topic else None,
        console_url=resources.console_url,
        catalog=GlueCatalog(client("glue"), database, config.stack_name, blobs.url) if database else None,
        tables=GlueTables(client("glue"), resources.table_database) if resources.table_database else None,
        merge_queue=SqsQueue(sqs, resources.merge_queue_url) if resources.merge_queue_url else None,
    )


class _LambdaSettings(BaseSettings, Resources):
    model_config = SettingsConfigDict(env_prefix="NSEXPORT_")

    config_file: Path
    environment: str | None = None


@cache
def lambda_backends() -> AwsBackends:
    """They are kept for as long as Lambda keeps the process, with its connections and its access token."""
    settings = _LambdaSettings()
    return connect(load_config(settings.config_file, settings.environment), settings)


def on_lambda(context: LambdaContext) -> Runtime:
    backends = lambda_backends()
    # A run begun just after `nsexport credentials` has to use the new ones.
    backends.forget_secret()
    deadline = backends.surroundings.clock.now() + timedelta(milliseconds=context.get_remaining_time_in_millis())
    return backends.runtime(LambdaProcess(context.aws_request_id, deadline))
