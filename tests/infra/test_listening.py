import json

import pytest

from tests.infra.templates import KEY_ID

pytestmark = pytest.mark.xdist_group("infra")


def test_without_a_listener_nothing_faces_the_internet(sample):
    assert (sample.all("ApiGatewayV2::Api"), len(sample.all("Lambda::Function"))) == ({}, 3)
    assert [key for key in sample.outputs if "Webhook" in key or "Deliver" in key] == []


def test_the_one_route_leads_to_the_webhook_function_and_is_throttled(listening):
    assert listening.one("ApiGatewayV2::Route")["RouteKey"] == "POST /listeners/{name}"
    integration = listening.one("ApiGatewayV2::Integration")
    assert listening.properties(integration["IntegrationUri"]) == listening.function("webhook")
    assert integration["PayloadFormatVersion"] == "2.0"
    stage = listening.one("ApiGatewayV2::Stage")
    assert (stage["StageName"], stage["AutoDeploy"]) == ("$default", True)
    assert stage["DefaultRouteSettings"] == {"ThrottlingRateLimit": 50, "ThrottlingBurstLimit": 100}


def test_the_url_and_the_key_that_netsuite_holds_never_change(listening):
    """CloudFormation would make new ones for another logical id, and a new key for other settings."""
    outputs = listening.outputs
    assert (outputs["NsexportWebhookUrl"], outputs["NsexportWebhookSecret"]) == (
        "NsexportWebhookApi",
        "NsexportSigningSecret",
    )
    assert listening.properties("NsexportSigningSecret")["GenerateSecretString"] == {
        "SecretStringTemplate": "{}",
        "GenerateStringKey": "current",
        "PasswordLength": 32,
        "ExcludePunctuation": True,
    }


def test_the_signing_secret_stays_in_the_stack_when_the_last_listener_goes(sample, listening):
    assert sample.resources["NsexportSigningSecret"] == listening.resources["NsexportSigningSecret"]


def test_the_access_log_takes_no_room_in_the_accounts_log_policy(listening):
    log = listening.one("ApiGatewayV2::Stage")["AccessLogSettings"]["DestinationArn"]
    assert listening.properties(log)["LogGroupName"] == "/aws/vendedlogs/nsexport/nsexport/api"


def test_a_named_key_encrypts_the_signing_secret(existing):
    assert existing.properties("NsexportSigningSecret")["KmsKeyId"].endswith(KEY_ID)


def test_deliveries_have_a_queue_and_dead_letters_of_their_own(listening):
    outputs, deliver = listening.outputs, listening.function("deliver")
    mapping = listening.named("Lambda::EventSourceMapping", "EventSourceArn")[outputs["NsexportDeliverQueueUrl"]]
    assert outputs["NsexportDeliverQueueUrl"] != outputs["NsexportQueueUrl"]
    assert listening.properties(mapping["FunctionName"]) == deliver
    assert (mapping["FunctionResponseTypes"], deliver["RecursiveLoop"]) == (["ReportBatchItemFailures"], "Allow")
    queue = listening.properties(outputs["NsexportDeliverQueueUrl"])
    assert queue["VisibilityTimeout"] == 6 * deliver["Timeout"]
    assert queue["RedrivePolicy"]["deadLetterTargetArn"] == outputs["NsexportDeliverDeadLetterQueueUrl"]


def test_silence_failed_posts_and_dead_letters_raise_alarms(listening, sample):
    alarms = listening.named("CloudWatch::Alarm", "AlarmName")
    added = {name: alarms[name] for name in alarms.keys() - sample.named("CloudWatch::Alarm", "AlarmName").keys()}
    assert {name: alarm["MetricName"] for name, alarm in added.items()} == {
        "nsexport.silent-listener": "SilentListeners",
        "nsexport.webhook-errors": "5xx",
        "nsexport.refused-webhooks": "4xx",
        "nsexport.deliver-dead-letter": "ApproximateNumberOfMessagesVisible",
    }
    assert listening.outputs["NsexportDeliverDeadLetterQueueUrl"] in json.dumps(added["nsexport.deliver-dead-letter"])
    assert "AlarmActions" not in added.pop("nsexport.silent-listener")
    assert all(alarm["AlarmActions"] == list(listening.all("SNS::Topic")) for alarm in added.values())
