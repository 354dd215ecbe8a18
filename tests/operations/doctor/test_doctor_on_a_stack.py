import json
from datetime import timedelta

import pytest
from botocore.stub import Stubber

from nsexport.backends.aws.clients import client
from nsexport.backends.aws.topic import SnsTopic
from nsexport.operations.doctor.alerts import check_alerts
from nsexport.wiring.aws import lambda_backends
from tests.operations.doctor.test_doctor import CUSTOMERS, ORDERS, examine
from tests.support.aws import mocked_aws
from tests.support.stack import MotoStack


@pytest.fixture
def stack(project, sim, monkeypatch):
    project.local = False
    project.configure(CUSTOMERS)
    with mocked_aws() as aws:
        stack = MotoStack(project, aws, monkeypatch)
        stack.deploy()
        stack.secret = json.dumps(sim.credentials("tba"))
        stack.sweep()
        yield stack
    lambda_backends.cache_clear()


def test_a_stack_is_compared_with_the_file_and_must_be_swept(project, stack, monkeypatch):
    monkeypatch.delenv("NSEXPORT_CREDENTIALS")
    assert examine(project, "failed", "warning", "skipped") == (0, [])
    assert project.report("discover", "subsidiary")["columns"]
    project.configure(CUSTOMERS + ORDERS)
    assert examine(project, "failed", "warning") == (0, ["not_deployed"])
    stack.advance(timedelta(hours=1))
    assert examine(project, "failed", "warning") == (1, ["sweep_stopped"])


def test_a_stack_must_have_someone_to_tell_and_a_certificate_that_lasts(project, sim, stack):
    topic = stack.outputs["NsexportAlertTopic"] = client("sns").create_topic(Name="alerts")["TopicArn"]
    assert examine(project, "failed", "warning") == (1, ["nobody_alerted"])
    client("sns").subscribe(TopicArn=topic, Protocol="email", Endpoint="ops@example.com")
    expires = (stack.now() + timedelta(days=29)).date().isoformat()
    stack.secret = json.dumps(sim.credentials("oauth2") | {"certificate_expires": expires})
    assert examine(project, "failed", "warning") == (0, ["certificate_expiring"])

    stack.refusals = {"GetSecretValue": "AccessDeniedException"}
    [warning] = project.report("status")["warnings"]
    assert f"certificate expires on {expires}" in warning


def test_an_unconfirmed_subscription_tells_nobody(stack):
    sns = client("sns")
    with Stubber(sns) as stub:
        stub.add_response(
            "list_subscriptions_by_topic", {"Subscriptions": [{"SubscriptionArn": "PendingConfirmation"}]}
        )
        assert check_alerts(SnsTopic(sns, "arn").subscriptions).status == "failed"


def test_without_a_stack_netsuite_is_still_checked_if_credentials_are_at_hand(project, sim, stack, monkeypatch):
    stack.outputs_by_stack.clear()
    sim.faults.barred_tables = {"customer"}
    assert examine(project, "failed") == (1, ["no_stack", "table_refused"])
    monkeypatch.delenv("NSEXPORT_CREDENTIALS")
    assert examine(project, "failed") == (1, ["no_stack"])
