import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore.client import BaseClient

from nsexport.backends.aws.clients import client
from nsexport.handlers import deliver, webhook
from nsexport.model.clock import SystemClock
from nsexport.operations.read_rows import all_rows
from nsexport.wiring.aws import lambda_backends
from nsexport.wiring.receiver import lambda_receiver
from tests.support.aws import mocked_aws
from tests.support.cloud import lambda_context
from tests.support.webhooks import ORDERS, SECRET, api_event, save, signed


def sample(name):
    return json.loads((Path(__file__).parents[3] / "events" / f"{name}.json").read_text())


@pytest.fixture
def aws(project, monkeypatch):
    project.configure('[aws]\nglue_database = "lake"\n' + ORDERS.replace(', "events"', ""))
    with mocked_aws() as resources:
        deliver_queue_url = client("sqs").create_queue(QueueName="deliver")["QueueUrl"]
        client("secretsmanager").create_secret(Name="signing", SecretString=json.dumps({"current": SECRET}))
        settings = {"config_file": project.config_file, "secret": "none", "webhook_secret_id": "signing"}
        for name, value in (vars(resources) | settings | {"deliver_queue_url": deliver_queue_url}).items():
            monkeypatch.setenv(f"NSEXPORT_{name.upper()}", str(value))
        # The instant that the sample events speak of.
        aws = SimpleNamespace(now=datetime(2026, 3, 2, 10, 15, tzinfo=UTC), calls=[], queue_url=deliver_queue_url)
        monkeypatch.setattr(SystemClock, "now", lambda _: aws.now)
        call = BaseClient._make_api_call
        monkeypatch.setattr(BaseClient, "_make_api_call", lambda *args: aws.calls.append(args[1]) or call(*args))
        lambda_backends.cache_clear()
        yield aws
    lambda_backends.cache_clear()
    lambda_receiver.cache_clear()


def post(aws, body, secret=SECRET):
    event = api_event("orders", signed("a", body, aws.now, secret), body)
    return webhook.handler(event, lambda_context("webhook"))["statusCode"]


def test_the_sample_events_publish_a_save(aws):
    client("glue").create_database(DatabaseInput={"Name": "lake"})
    assert webhook.handler(sample("webhook"), lambda_context("webhook"))["statusCode"] == 202
    [nudge] = client("sqs").receive_message(QueueUrl=aws.queue_url)["Messages"]
    assert nudge["Body"] == sample("deliver")["Records"][0]["body"]
    context = lambda_context("deliver", lambda: timedelta(minutes=2))
    assert deliver.handler(sample("deliver"), context) == {"batchItemFailures": []}
    assert [json.loads(line)["tranid"] for line in all_rows(lambda_backends().blobs, "orders")] == ["SO901"]
    assert len(client("glue").get_tables(DatabaseName="lake")["TableList"]) == 2


def test_once_the_secret_is_read_a_webhook_costs_two_calls(aws):
    lines = [{"line": number, "item": str(number * 7919), "description": "Widget"} for number in range(15_000)]
    assert [post(aws, body) for body in (save(), save(), save(data={"item": lines}))] == [202] * 3
    assert aws.calls == ["GetSecretValue", *["PutItem", "SendMessageBatch"] * 3]


def test_a_save_too_large_for_the_table_goes_to_the_bucket(aws):
    assert post(aws, save(data={"memo": random.Random(1).randbytes(400_000).hex()})) == 202
    assert aws.calls == ["GetSecretValue", "PutObject", "PutItem", "SendMessageBatch"]


def test_the_webhook_handler_follows_its_environment_s_account_and_listeners(aws, project, monkeypatch):
    sandbox = '[environments.sb]\nnetsuite.account = "1234567_SB1"\nlisteners.orders.renamed_from = "old"\n'
    project.configure(f'{ORDERS}\n[exports.x]\nrecord = "customer"\n{sandbox}exports.x.page_size = 5\n')
    monkeypatch.setenv("NSEXPORT_ENVIRONMENT", "sb")
    assert (post(aws, save()), post(aws, save(account="1234567_SB1"))) == (400, 202)
    assert lambda_receiver().config.listener_at("old").name == "orders"


def test_a_rotation_accepts_both_secrets_for_a_while_and_bad_signatures_cost_little(aws):
    assert [post(aws, save(), "new") for _ in range(5)] == [401] * 5
    assert aws.calls == ["GetSecretValue"]
    keys = {"current": "new", "previous": SECRET, "previous_until": "2026-03-02T10:16:00Z"}
    client("secretsmanager").put_secret_value(SecretId="signing", SecretString=json.dumps(keys))
    aws.now += timedelta(seconds=10)
    assert (post(aws, save(), "new"), post(aws, save())) == (202, 202)
    aws.now += timedelta(seconds=50)
    assert (post(aws, save(), "new"), post(aws, save())) == (202, 401)


def test_the_webhook_handler_imports_nothing_that_only_runs_need():
    script = "import sys, nsexport.handlers.webhook; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"nsexport.pipeline", "nsexport.destinations", "boto3", "requests", "sqlglot"}.intersection(modules) == set()
