"""IAM, as one function meets it: what AWS asks of its role for each call, and whether the stack grants that."""

import traceback
from fnmatch import fnmatchcase
from unittest.mock import patch

import pytest
from botocore.exceptions import ClientError

from nsexport.config.feeds import feeds_of
from nsexport.model.catalog import table_name, table_names
from tests.support.policies import (
    DATABASE,
    EARLIER_NAME,
    EXPORT,
    HTTP_SECRET,
    KEY_ID,
    LISTENER,
    LOADER_SECRET,
    PLAIN_EXPORT,
    PREFIX,
    TABLE_DATABASE,
    policies,
)

_KEY = f"arn:aws:kms:us-east-1:123456789012:key/{KEY_ID}"
# An object keeps the key that it was written with, whatever `kms_key` says now.
_EARLIER_KEY = "arn:aws:kms:us-east-1:123456789012:key/an-earlier-key"
_FRAMES_SHOWN = 6


class Role:
    """A denied call raises as AWS does. The product may catch that, so `on_denial` gets a description of it first."""

    def __init__(self, handler, config, on_denial):
        self._handler, self._config, self._on_denial = handler, config, on_denial
        self._outputs, grants = policies(bool(config.listeners))
        assert handler in grants, f"A stack without a listener has no {handler} function."
        self._grants = grants[handler]

    def use_table(self, action, partition, select=None, attributes=None):
        context = {"dynamodb:LeadingKeys": partition, "dynamodb:Select": select, "dynamodb:Attributes": attributes}
        self.require(f"dynamodb:{action}", self._outputs["NsexportTable"], context)
        self._decrypt("dynamodb")

    def read_file(self, key):
        self.require("s3:GetObject", self._file(key))
        self._decrypt("s3")

    def miss_file(self, key):
        """S3 says that a file is missing only to a role that may list the bucket. Such a call has no s3:prefix."""
        self.require("s3:ListBucket", self._outputs["NsexportBucket"], why=f" to be told that {key} is missing")

    def write_file(self, key):
        self.require("s3:PutObject", self._file(key))
        self.require("kms:GenerateDataKey", _KEY, _through("s3"))

    def delete_file(self, key):
        self.require("s3:DeleteObject", self._file(key))

    def list_files(self, prefix):
        self.require("s3:ListBucket", self._outputs["NsexportBucket"], {"s3:prefix": PREFIX + prefix})

    def send(self, output):
        self.require("sqs:SendMessage", self._outputs[output])

    def use_bus(self, action):
        self.require(f"events:{action}", self._outputs["NsexportEventBus"])

    def alert(self):
        self.require("sns:Publish", self._outputs["NsexportAlertTopic"])

    def read_secret(self, output):
        self._read_secret(self._outputs[output])

    def write_secret(self, output):
        self.require("secretsmanager:PutSecretValue", self._outputs[output])
        self.require("kms:GenerateDataKey", _KEY, _through("secretsmanager"))

    def use_dead_letters(self, action):
        self.require(f"sqs:{action}", self._outputs["NsexportDeadLetterQueueUrl"])

    def read_loader_secret(self, secret_id):
        if secret_id.startswith("NsexportConsole"):
            self._read_secret(secret_id)
            return
        is_named = any(secret_id in export.secrets.values() for export in self._config.exports.values())
        signs = any(feed.http and feed.http.secret == secret_id for feed in feeds_of(self._config).values())
        name = LOADER_SECRET if is_named else HTTP_SECRET if signs else secret_id
        self._read_secret(f"arn:aws:secretsmanager:us-east-1:123456789012:secret:{name}-AbC123")

    def use_glue(self, action, table):
        stand_ins = {}
        for feeds, stand_in in ((self._config.exports, EXPORT), (self._config.listeners, LISTENER)):
            for name in (name for name, feed in feeds.items() if "files" in feed.to):
                stand_ins |= dict(zip(table_names(name), table_names(stand_in), strict=True))
        for part in ("catalog", f"database/{DATABASE}", f"table/{DATABASE}/{stand_ins.get(table, table)}"):
            self.require(f"glue:{action}", f"arn:aws:glue:us-east-1:123456789012:{part}")

    def use_table_catalog(self, action, table=None):
        stand_ins = {
            table_name(name): stand_in if "table" in feed.to else PLAIN_EXPORT
            for feeds, stand_in in ((self._config.exports, EXPORT), (self._config.listeners, LISTENER))
            for name, feed in feeds.items()
        }
        stand_ins |= {table_name(name): EARLIER_NAME for feed in self._config.feeds for name in feed.renamed_from}
        tables = [f"table/{TABLE_DATABASE}/{stand_ins.get(table, table)}"] if table else []
        for part in ("catalog", f"database/{TABLE_DATABASE}", *tables):
            self.require(f"glue:{action}", f"arn:aws:glue:us-east-1:123456789012:{part}")

    def require(self, action, resource, context=None, why=""):
        if any(_allows(grant, action, resource, context or {}) for grant in self._grants):
            return
        near = [f"{grant.resource} {grant.condition or ''}".strip() for grant in self._grants if grant.action == action]
        frames = [frame for frame in traceback.extract_stack() if "/functions/nsexport/" in frame.filename]
        self._on_denial(
            f"Missing grant: {self._handler} needs {action} on {resource}{f' with {context}' if context else ''}{why}, "
            f"in a stack {'with' if self._config.listeners else 'without'} a listener.\n"
            f"It has that action on: {', '.join(near) or 'nothing'}.\n"
            "Grant it in infra/nsexport_cdk, or do without the call:\n"
            + "".join(traceback.format_list(frames[-_FRAMES_SHOWN:]))
        )
        raise ClientError({"Error": {"Code": "AccessDenied", "Message": "Access Denied"}}, action)

    def _read_secret(self, arn):
        self.require("secretsmanager:GetSecretValue", arn)
        self._decrypt("secretsmanager")

    def _decrypt(self, service):
        for key in (_KEY, _EARLIER_KEY):
            self.require("kms:Decrypt", key, _through(service))

    def _file(self, key):
        return f"{self._outputs['NsexportBucket']}/{PREFIX}{key}"


def revoked(handler, action):
    """A block in which the handler's role lacks the action."""

    def without(has_listener, whole=policies):
        outputs, grants = whole(has_listener)
        return outputs, grants | {handler: [grant for grant in grants[handler] if grant.action != action]}

    return patch(f"{__name__}.policies", without)


def name_of(handler):
    return handler.__module__.rpartition(".")[2]


def fail_on(denials):
    """pytest's failure is no `Exception`, so it also gets past a command that the test is running."""
    if denials:
        pytest.fail(denials[0], pytrace=False)


def _through(service):
    return {"kms:ViaService": f"{service}.us-east-1.amazonaws.com"}


def _allows(grant, action, resource, context):
    return (
        fnmatchcase(action, grant.action)
        and fnmatchcase(resource, grant.resource)
        and all(
            _holds(operator, context.get(key), patterns)
            for operator, tests in (grant.condition or {}).items()
            for key, patterns in tests.items()
        )
    )


def _holds(operator, value, patterns):
    assert operator in ("StringLike", "ForAllValues:StringLike"), f"{operator} is not modelled."
    if value is None:
        return operator.startswith("ForAllValues:")
    values, patterns = ([one] if isinstance(one, str) else one for one in (value, patterns))
    return all(any(fnmatchcase(one, pattern) for pattern in patterns) for one in values)
