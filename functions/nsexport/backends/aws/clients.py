"""AWS clients with explicit retries and timeouts: botocore's own 60 seconds would outlast a slice of work."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, overload

from botocore.config import Config
from botocore.exceptions import NoRegionError
from botocore.session import Session

if TYPE_CHECKING:
    from mypy_boto3_cloudformation import CloudFormationClient
    from mypy_boto3_dynamodb import DynamoDBClient
    from mypy_boto3_events import EventBridgeClient
    from mypy_boto3_glue import GlueClient
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_secretsmanager import SecretsManagerClient
    from mypy_boto3_sqs import SQSClient

ATTEMPTS = 5
POOL_SIZE = 32
CONNECT_SECONDS = 3
READ_SECONDS = 10
# S3 answers a copy or a delete of many keys only when it is done.
S3_READ_SECONDS = 30


@cache
def shared_session() -> Session:
    """The session is botocore's, since importing boto3 for its own would lengthen a webhook's cold start."""
    return Session()


@overload
def client(service: Literal["cloudformation"]) -> CloudFormationClient: ...
@overload
def client(service: Literal["dynamodb"]) -> DynamoDBClient: ...
@overload
def client(service: Literal["events"]) -> EventBridgeClient: ...
@overload
def client(service: Literal["glue"]) -> GlueClient: ...
@overload
def client(service: Literal["s3"]) -> S3Client: ...
@overload
def client(service: Literal["secretsmanager"]) -> SecretsManagerClient: ...
@overload
def client(service: Literal["sns"]) -> Any: ...
@overload
def client(service: Literal["sqs"]) -> SQSClient: ...
def client(
    service: Literal["cloudformation", "dynamodb", "events", "glue", "s3", "secretsmanager", "sns", "sqs"],
) -> Any:
    """Threads may share a client, but not create clients at the same time."""
    # The CDK and the AWS CLI put AWS_REGION first, and botocore does not read it.
    region = os.environ.get("AWS_REGION") or Session().get_config_variable("region")
    if not region:
        raise NoRegionError
    config = Config(
        region_name=region,
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=S3_READ_SECONDS if service == "s3" else READ_SECONDS,
        max_pool_connections=POOL_SIZE,
    )
    return shared_session().create_client(service, config=config)
