"""Handlers on the AWS SDK, each of whose calls must pass its function's role before it reaches moto."""

import os
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from unittest.mock import patch

from botocore.client import BaseClient
from botocore.exceptions import ClientError

from nsexport.config import load_config
from nsexport.handlers import deliver, load, merge, schedule, sweep, verify, webhook
from tests.support.policies import STACK_ID
from tests.support.roles import Role, fail_on, name_of


@contextmanager
def handlers_under_their_roles():
    """Call a handler through its module, as in `sweep.handler(...)`. Calls outside a handler are a person's."""
    with ExitStack() as patches:
        for module in (deliver, load, merge, schedule, sweep, verify, webhook):
            patches.enter_context(patch.object(module, "handler", _under_its_role(module.handler)))
        yield


@contextmanager
def as_person(policy, config_file, stack):
    """The command's calls must pass the policy "viewer" or "operator". Yields those that it has refused."""
    denials = []
    role = Role(policy, load_config(config_file, None), denials.append)
    with _guarded_by(role, is_exempt=lambda: stack.is_at_work):
        yield denials


def _under_its_role(handler):
    @wraps(handler)
    def invoke(event, context):
        config = load_config(Path(_setting("CONFIG_FILE")), _setting("ENVIRONMENT"))
        denials = []
        try:
            with _guarded_by(Role(name_of(handler), config, denials.append)):
                return handler(event, context)
        finally:
            fail_on(denials)

    return invoke


def _guarded_by(role, is_exempt=lambda: False):
    make_call = BaseClient._make_api_call

    def guarded(client, operation, request):
        if is_exempt():
            return make_call(client, operation, request)
        _ask(role, client.meta.service_model.service_name, operation, request)
        try:
            return make_call(client, operation, request)
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchKey":
                role.miss_file(request.get("CopySource", request)["Key"])
            raise

    return patch.object(BaseClient, "_make_api_call", guarded)


def _ask(role, service, operation, request):
    match service, operation:
        case "dynamodb", "GetItem" | "PutItem" | "DeleteItem":
            role.use_table(operation, (request.get("Key") or request["Item"])["pk"]["S"])
        case "dynamodb", "Query":
            attributes = request["ProjectionExpression"].split(", ") if "ProjectionExpression" in request else None
            partition = request["ExpressionAttributeValues"][":pk"]["S"]
            role.use_table(operation, partition, request.get("Select"), attributes)
        case "sqs", "SendMessage" | "SendMessageBatch":
            outputs = {_setting("QUEUE_URL"): "NsexportQueueUrl", _setting("MERGE_QUEUE_URL"): "NsexportMergeQueueUrl"}
            role.send(outputs.get(request["QueueUrl"], "NsexportDeliverQueueUrl"))
        case "events", _:
            role.use_bus(operation)
        case "secretsmanager", "GetSecretValue":
            _ask_for_secret(role, request["SecretId"])
        case "glue", "GetDatabase" | "GetTable" | "GetTables" | "CreateTable" | "UpdateTable":
            _ask_for_glue(role, operation, request)
        case "s3", "GetObject" | "PutObject" | "CopyObject" | "DeleteObjects" | "ListObjectsV2":
            _ask_for_files(role, operation, request)
        case _:
            _ask_as_person(role, service, operation, request)


def _ask_as_person(role, service, operation, request):
    match service, operation:
        case "cloudformation", "DescribeStacks":
            role.require("cloudformation:DescribeStacks", STACK_ID)
        case "sqs", "GetQueueAttributes" | "ReceiveMessage" | "DeleteMessage" | "ChangeMessageVisibility":
            role.use_dead_letters(operation)
        case "secretsmanager", "PutSecretValue":
            is_login = request["SecretId"] == _setting("SECRET")
            role.write_secret("NsexportSecret" if is_login else "NsexportWebhookSecret")
        case _:
            role.require(
                f"{service}:{operation}", "*", why=", a call that tests/support/guarded_sdk.py has to be taught"
            )


def _ask_for_glue(role, operation, request):
    if operation == "GetDatabase":
        role.use_table_catalog(operation)
    elif request["DatabaseName"] == _setting("TABLE_DATABASE"):
        role.use_table_catalog(operation, request.get("TableInput", request)["Name"])
    else:
        for table in [request["TableInput"]["Name"]] if "TableInput" in request else request["Expression"].split("|"):
            role.use_glue(operation, table)


def _ask_for_secret(role, secret_id):
    outputs = {_setting("SECRET"): "NsexportSecret", _setting("WEBHOOK_SECRET_ID"): "NsexportWebhookSecret"}
    if secret_id in outputs:
        role.read_secret(outputs[secret_id])
    else:
        role.read_loader_secret(secret_id)


def _ask_for_files(role, operation, request):
    match operation:
        case "GetObject":
            role.read_file(_in_prefix(role, request["Key"]))
        case "PutObject":
            role.write_file(_in_prefix(role, request["Key"]))
        case "CopyObject":
            role.read_file(_in_prefix(role, request["CopySource"]["Key"]))
            role.write_file(_in_prefix(role, request["Key"]))
        case "DeleteObjects":
            for entry in request["Delete"]["Objects"]:
                role.delete_file(_in_prefix(role, entry["Key"]))
        case "ListObjectsV2":
            role.list_files(_in_prefix(role, request["Prefix"]))


def _in_prefix(role, key):
    folder = (_setting("PREFIX") or "").strip("/")
    if folder and not key.startswith(f"{folder}/"):
        role.require("s3:*", key, why=f", which lies outside the prefix {folder}/")
    return key.removeprefix(f"{folder}/")


def _setting(name):
    return os.environ.get(f"NSEXPORT_{name}")
