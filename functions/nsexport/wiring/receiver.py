"""The webhook Lambda's backends. A person's save waits for its cold start, so it imports none of the engine."""

import os
import secrets
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from nsexport.backends.aws.blobs import S3Blobs
from nsexport.backends.aws.clients import client
from nsexport.backends.aws.queue import SqsQueue
from nsexport.backends.aws.table import DynamoTable
from nsexport.backends.aws.webhook_secret import WebhookSecret
from nsexport.config.file import load_listeners
from nsexport.model.clock import SystemClock
from nsexport.operations.accept_webhook import Receiver

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


class _S3OnFirstUse:
    """Only a save that is too large for the table goes to S3, whose client is the slowest to make."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    @cached_property
    def _client(self) -> "S3Client":
        return client("s3")


@cache
def lambda_receiver() -> Receiver:
    """It is kept for as long as Lambda keeps the process, with its connections and the secret."""
    variables, clock = os.environ, SystemClock()
    s3 = cast("S3Client", _S3OnFirstUse())
    return Receiver(
        config=load_listeners(Path(variables["NSEXPORT_CONFIG_FILE"]), variables.get("NSEXPORT_ENVIRONMENT")),
        table=DynamoTable(client("dynamodb"), variables["NSEXPORT_TABLE"]),
        blobs=S3Blobs(s3, variables["NSEXPORT_BUCKET"], variables.get("NSEXPORT_PREFIX", "")),
        queue=SqsQueue(client("sqs"), variables["NSEXPORT_DELIVER_QUEUE_URL"]),
        secrets=WebhookSecret(client("secretsmanager"), variables["NSEXPORT_WEBHOOK_SECRET_ID"], clock),
        clock=clock,
        new_id=lambda: secrets.token_hex(8),
    )
