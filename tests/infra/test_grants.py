"""What each role must not be able to do. That it may do all it needs, each test of its handler shows."""

from contextlib import suppress

import pytest
from botocore.exceptions import ClientError

from nsexport.config import parse_config
from tests.infra.templates import HANDLERS, KEY_ID
from tests.support.policies import policies
from tests.support.roles import Role

pytestmark = pytest.mark.xdist_group("infra")

STATE = "dynamodb:GetItem dynamodb:Query dynamodb:PutItem sqs:SendMessage"
WORK = (
    f"{STATE} dynamodb:DeleteItem s3:GetObject s3:PutObject s3:DeleteObject s3:ListBucket kms:GenerateDataKey "
    "events:DescribeEventBus events:PutEvents glue:GetTables glue:CreateTable glue:UpdateTable"
)
QUEUE = "sqs:ReceiveMessage sqs:DeleteMessage sqs:GetQueueAttributes"
SECRET = "secretsmanager:GetSecretValue"
FIND = "glue:GetDatabase glue:GetTable"
ACTIONS = {
    "schedule": f"{STATE} {SECRET}",
    "load": f"{WORK} {QUEUE} {SECRET} {FIND}",
    "sweep": f"{WORK} {FIND} sns:Publish",
    "deliver": f"{WORK} {QUEUE} {SECRET} {FIND}",
    "merge": (
        f"{STATE} {QUEUE} {FIND} glue:CreateTable glue:UpdateTable s3:GetObject s3:PutObject s3:ListBucket "
        "kms:GenerateDataKey"
    ),
    "console": (
        f"{STATE} {SECRET} {FIND} s3:GetObject s3:PutObject s3:ListBucket kms:GenerateDataKey "
        "events:DescribeEventBus events:PutEvents"
    ),
    "webhook": f"dynamodb:PutItem sqs:SendMessage s3:PutObject kms:GenerateDataKey {SECRET}",
    "verify": f"dynamodb:GetItem dynamodb:PutItem sqs:SendMessage s3:GetObject s3:ListBucket {SECRET} {FIND}",
}
LISTENER = {"record": "salesorder", "contexts": "User Interface", "on": "edit", "to": "table"}
LOADER = {"loader": "rates.py:load", "secrets": {"api": "rates/key"}, "to": "table"}
PUBLISHED, STAGED = "orders/data/RUN/0.jsonl.gz", ".work/orders/RUN/0.jsonl.gz"
TABLE_DATA, TABLE_METADATA = "orders/table/data/RUN-0.parquet", "orders/table/metadata/1.metadata.json"


@pytest.mark.parametrize("handler", ACTIONS)
def test_a_role_has_no_other_action(handler):
    granted = {grant.action for grant in policies(True).grants[handler] if not grant.action.startswith("logs:")}
    assert granted == {"kms:Decrypt", *ACTIONS[handler].split()}


@pytest.mark.parametrize(
    ("call", "only"),
    [
        (("read_file", PUBLISHED), {"console", "load", "verify"}),
        (("write_file", PUBLISHED), {"load", "deliver"}),
        (("delete_file", PUBLISHED), set()),
        (("read_file", STAGED), {"console", "load", "deliver", "merge", "verify"}),
        (("write_file", STAGED), {"console", "load", "deliver", "merge"}),
        (("delete_file", STAGED), {"sweep"}),
        (("read_file", TABLE_DATA), {"console", "load", "merge", "verify"}),
        (("write_file", TABLE_DATA), {"load", "deliver", "merge"}),
        (("delete_file", TABLE_DATA), {"sweep"}),
        (("read_file", TABLE_METADATA), {"console", "load", "deliver", "merge", "sweep", "verify"}),
        (("delete_file", TABLE_METADATA), {"sweep"}),
        (("use_table_catalog", "GetTable", "rates"), {"console", "load", "merge", "sweep", "verify"}),
        (("use_table_catalog", "CreateTable", "orders"), {"merge"}),
        (("use_table_catalog", "UpdateTable", "orders"), {"merge", "sweep"}),
        (("use_table_catalog", "GetTable", "of_another_team"), set()),
        (("send", "NsexportMergeQueueUrl"), {"console", "load", "deliver", "merge"}),
        (("use_table", "DeleteItem", "exports"), {"sweep"}),
        (("send", "NsexportQueueUrl"), {"console", "schedule", "load", "merge", "sweep", "verify"}),
        (("read_secret", "NsexportConsoleSecret"), {"console"}),
        (("alert",), {"sweep"}),
        (("read_secret", "NsexportSecret"), {"console", "schedule", "load", "verify"}),
        (("read_secret", "NsexportWebhookSecret"), {"webhook"}),
        (("read_loader_secret", "rates/key"), {"console", "load"}),
        (("read_loader_secret", "named by no export"), set()),
        (("use_glue", "UpdateTable", "of_another_team"), set()),
    ],
    ids=lambda value: " ".join(sorted(value) if isinstance(value, set) else value),
)
def test_no_other_role_may_make_the_call(call, only):
    feeds = {"exports": {"rates": LOADER}, "listeners": {"orders": LISTENER}}
    config = parse_config({"netsuite": {"account": "1234567"}, **feeds})
    allowed = set()
    for handler in ACTIONS:
        with suppress(ClientError):
            getattr(Role(handler, config, on_denial=lambda _: None), call[0])(*call[1:])
            allowed.add(handler)
    assert allowed == only


@pytest.mark.parametrize("handler", HANDLERS)
def test_a_role_is_its_functions_alone_and_writes_only_its_own_log(sample, handler):
    function = sample.function(handler)
    assert [sample.function(other)["Role"] for other in HANDLERS].count(function["Role"]) == 1
    assert set(sample.granted(handler, "logs:.*")) == {function["LoggingConfig"]["LogGroup"]}


@pytest.mark.parametrize("handler", ACTIONS)
def test_no_file_outside_the_prefix_can_be_touched(existing, handler):
    files = existing.granted(handler, "s3:.*Object")
    assert [arn for arn in files if not arn.startswith("arn:aws:s3:::nsexport-files/finance/netsuite/")] == []


@pytest.mark.parametrize(
    ("handler", "services"),
    [
        ("schedule", {"dynamodb", "secretsmanager"}),
        ("load", {"dynamodb", "secretsmanager", "s3"}),
        ("sweep", {"dynamodb", "s3"}),
    ],
)
def test_any_earlier_key_decrypts_but_only_through_the_services_that_the_handler_calls(
    sample, existing, handler, services
):
    """`sample` has no `kms_key`, like a stack that has given its key up."""
    for template in (sample, existing):
        grants = [grant for grant in template.grants(handler) if grant.action == "kms:Decrypt"]
        assert {grant.resource for grant in grants} == {"arn:aws:kms:*:*:key/*"}
        assert {grant.condition["StringLike"]["kms:ViaService"].partition(".")[0] for grant in grants} == services


def test_only_the_present_key_encrypts(sample, existing):
    assert sample.granted("load", "kms:GenerateDataKey") == []
    [grant] = [grant for grant in existing.grants("load") if grant.action == "kms:GenerateDataKey"]
    assert grant.resource.endswith(KEY_ID)
    assert grant.condition == {"StringLike": {"kms:ViaService": "s3.*.amazonaws.com"}}
