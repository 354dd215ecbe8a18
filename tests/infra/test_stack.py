import json

import pytest

from tests.infra.templates import HANDLERS, KEY_ID

pytestmark = pytest.mark.xdist_group("infra")

KEY = f"arn:aws:kms:us-east-1:123456789012:key/{KEY_ID}"


def test_data_outlives_the_stack_under_logical_ids_that_never_change(sample):
    """With another id, the next deploy would put an empty resource in the place of every user's."""
    retained = {
        id: resource["Type"]
        for id, resource in sample.resources.items()
        if (resource.get("DeletionPolicy"), resource.get("UpdateReplacePolicy")) == ("RetainExceptOnCreate", "Retain")
    }
    assert retained == {
        "NsexportStateTable": "AWS::DynamoDB::Table",
        "NsexportFilesBucket": "AWS::S3::Bucket",
        "NsexportFilesBucketPolicy": "AWS::S3::BucketPolicy",
        "NsexportCredentialsSecret": "AWS::SecretsManager::Secret",
        "NsexportSigningSecret": "AWS::SecretsManager::Secret",
    }


def test_the_first_value_of_the_secret_never_changes(sample):
    """CloudFormation would write a changed value over the user's credentials."""
    assert sample.properties("NsexportCredentialsSecret")["SecretString"] == "{}"


def test_the_table_is_on_demand_with_expiry_and_recovery(sample):
    table = sample.one("DynamoDB::Table")
    assert [key["AttributeName"] for key in table["KeySchema"]] == ["pk", "sk"]
    assert table["BillingMode"] == "PAY_PER_REQUEST"
    assert table["TimeToLiveSpecification"] == {"AttributeName": "expires_at", "Enabled": True}
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


def test_the_bucket_is_private_encrypted_and_tls_only(sample):
    bucket = sample.one("S3::Bucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert encryption_of(bucket) == {"SSEAlgorithm": "AES256"}
    [statement] = sample.one("S3::BucketPolicy")["PolicyDocument"]["Statement"]
    assert (statement["Effect"], statement["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})


def test_no_rule_expires_a_work_file_that_an_old_watermark_still_needs(sample):
    assert "LifecycleConfiguration" not in sample.one("S3::Bucket")


def test_each_scheduled_export_fires_in_its_own_time_zone(sample):
    schedules = {
        name: (
            schedule["ScheduleExpression"],
            schedule["ScheduleExpressionTimezone"],
            sample.properties(schedule["Target"]["Arn"])["Handler"].split(".")[2],
            json.loads(schedule["Target"]["Input"]).get("export"),
        )
        for name, schedule in sample.named("Scheduler::Schedule", "Name").items()
    }
    assert schedules == {
        "customers": ("rate(15 minutes)", "UTC", "schedule", "customers"),
        "sales_orders": ("cron(0 6-20 ? * MON-FRI *)", "America/Los_Angeles", "schedule", "sales_orders"),
        "nsexport.sweep": ("rate(1 minute)", "UTC", "sweep", None),
    }


@pytest.mark.parametrize("handler", HANDLERS)
def test_a_function_runs_on_the_configured_platform_and_its_log_expires(sample, large, handler):
    functions = [template.function(handler) for template in (sample, large)]
    platforms = [(function["Runtime"], *function["Architectures"]) for function in functions]
    assert platforms == [("python3.13", "arm64"), ("python3.14", "x86_64")]
    assert sample.properties(functions[0]["LoggingConfig"]["LogGroup"])["RetentionInDays"] == 30


def test_a_worker_has_all_the_disk_that_lambda_offers(sample):
    assert sample.function("load")["EphemeralStorage"] == {"Size": 10240}


def test_a_worker_may_queue_its_own_continuation_for_ever(sample):
    assert [sample.function(handler).get("RecursiveLoop") for handler in HANDLERS] == [None, "Allow", None]


def test_a_message_stays_hidden_while_it_is_worked_on_and_a_failed_one_comes_back(sample):
    mapping = sample.one("Lambda::EventSourceMapping")
    assert sample.properties(mapping["FunctionName"]) == sample.function("load")
    assert (mapping["BatchSize"], mapping["FunctionResponseTypes"]) == (1, ["ReportBatchItemFailures"])
    queue = sample.properties(mapping["EventSourceArn"])
    assert queue["VisibilityTimeout"] == 6 * sample.function("load")["Timeout"] == 5400
    dead_letters = sample.outputs["NsexportDeadLetterQueueUrl"]
    assert queue["RedrivePolicy"] == {"deadLetterTargetArn": dead_letters, "maxReceiveCount": 5}


def test_workers_outnumber_the_slots_and_reserve_no_concurrency(sample, large):
    assert not any("ReservedConcurrentExecutions" in sample.function(handler) for handler in HANDLERS)
    mappings = [
        template.named("Lambda::EventSourceMapping", "EventSourceArn")[template.outputs["NsexportQueueUrl"]]
        for template in (sample, large)
    ]
    assert [mapping["ScalingConfig"]["MaximumConcurrency"] for mapping in mappings] == [6, 102]


def test_loaders_add_workers_up_to_the_most_that_a_queue_feeds(loading):
    mapping = loading.named("Lambda::EventSourceMapping", "EventSourceArn")[loading.outputs["NsexportQueueUrl"]]
    assert mapping["ScalingConfig"]["MaximumConcurrency"] == 1000


def test_only_load_reads_the_secrets_that_exports_name(loading):
    arn, own = "arn:aws:secretsmanager:us-east-1:123456789012:secret:", loading.outputs["NsexportSecret"]
    named = {f"{arn}rates/key-??????", f"{arn}bank-AbC123", f"{arn}bank-AbC123-??????"}
    readers = {name: set(loading.granted(name, "secretsmanager:.*")) for name in (*HANDLERS, "deliver")}
    assert readers == {"load": {own, *named}, "schedule": {own}, "sweep": set(), "deliver": set()}


def test_existing_resources_are_used_and_not_created(existing):
    assert not any(map(existing.all, ["S3::Bucket", "S3::BucketPolicy", "Events::EventBus", "Glue::Database"]))
    secrets = [name for name in existing.all("SecretsManager::Secret") if "Console" not in name]
    assert secrets == [existing.outputs["NsexportWebhookSecret"]]
    named = [existing.outputs[f"Nsexport{key}"] for key in ("Bucket", "Prefix", "Secret", "EventBus")]
    assert named == ["nsexport-files", "finance/netsuite/", "netsuite/login", "company"]
    assert existing.one("DynamoDB::Table")["SSESpecification"]["KMSMasterKeyId"] == KEY


def test_a_named_key_encrypts_the_table_the_bucket_and_the_secret(large):
    assert large.one("DynamoDB::Table")["SSESpecification"]["KMSMasterKeyId"] == KEY
    assert encryption_of(large.one("S3::Bucket")) == {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": KEY}
    assert large.properties("NsexportCredentialsSecret")["KmsKeyId"] == KEY


def test_tags_reach_every_resource_that_takes_them(large):
    untagged = {
        resource["Type"].rpartition("::")[2]
        for resource in large.resources.values()
        if resource["Properties"].get("Tags") != [{"Key": "team", "Value": "finance"}]
    }
    policies = {"BucketPolicy", "QueuePolicy", "TopicPolicy", "Policy"}
    assert untagged == {*policies, "ManagedPolicy", "Schedule", "Subscription", "EventInvokeConfig"}


def test_a_sync_has_one_schedule_and_its_tables_have_only_their_verify_schedules(large):
    schedules = large.named("Scheduler::Schedule", "Name")
    assert [name for name in schedules if "customrecord" in name] == [f"customrecord_{0:x>35}.verify"]
    sync = schedules["s" * 48]
    assert (sync["ScheduleExpression"], sync["ScheduleExpressionTimezone"]) == ("cron(0 6 ? * * *)", "Europe/Berlin")
    trigger = {"export": "s" * 48, "scheduled_time": "<aws.scheduler.scheduled-time>"}
    assert json.loads(sync["Target"]["Input"]) == trigger
    assert large.properties(sync["Target"]["Arn"]) == large.function("schedule")


def test_100_exports_and_a_sync_of_500_tables_fit_the_limits_of_cloudformation_iam_and_lambda(large, merging):
    assert len(large.all("Scheduler::Schedule")) == 103
    assert len(large.resources) <= 500
    assert large.path.stat().st_size <= 1_000_000
    # A role's policies stop at 10,240 characters, and a reference is shorter than the ARN that it stands for.
    assert max(len(json.dumps(policy["PolicyDocument"])) for policy in large.all("IAM::Policy").values()) < 5000
    # A managed policy stops at 6,144.
    assert max(len(json.dumps(one["PolicyDocument"])) for one in large.all("IAM::ManagedPolicy").values()) < 3000
    # Variables stop at 4 KB, and outputs and parameters at 200, so they must not grow with the file.
    assert len(json.dumps(large.function("load")["Environment"])) < 1000
    assert (large.outputs.keys(), large.parameters.keys()) == (merging.outputs.keys(), merging.parameters.keys())
    assert [large.function(handler)["Timeout"] for handler in ("schedule", "sweep")] == [300, 300]
    assert "xxx" not in json.dumps([large.all("CloudWatch::Dashboard"), large.all("CloudWatch::Alarm")])


def test_each_alarm_watches_its_metrics_and_tells_each_address_once(large):
    [topic] = large.all("SNS::Topic")
    alarms = large.named("CloudWatch::Alarm", "AlarmName")
    assert {name: alarm["MetricName"] for name, alarm in alarms.items()} == {
        "nsexport.failed-run": "FailedExports",
        "nsexport.dead-letter": "ApproximateNumberOfMessagesVisible",
        "nsexport.refused-login": "LoginsPaused",
        "nsexport.overdue": "OverdueExports",
        "nsexport.sweep-stopped": "OverdueExports",
        "nsexport.schedule-errors": "Errors",
        "nsexport.sweep-errors": "Errors",
        "nsexport.stale-glue-table": "StaleGlueTables",
        "nsexport.failed-verification": "FailedVerifications",
        "nsexport.verify-errors": "Errors",
        "nsexport.merge-dead-letter": "ApproximateNumberOfMessagesVisible",
    }
    assert large.outputs["NsexportDeadLetterQueueUrl"] in json.dumps(alarms["nsexport.dead-letter"])
    for handler in ("schedule", "sweep"):
        [dimension] = alarms[f"nsexport.{handler}-errors"]["Dimensions"]
        assert large.properties(dimension["Value"]) == large.function(handler)
    told_by_the_sweep = {
        f"nsexport.{name}" for name in ("failed-run", "refused-login", "overdue", "failed-verification")
    }
    for name, alarm in alarms.items():
        assert alarm.get("AlarmActions") == alarm.get("OKActions") == (None if name in told_by_the_sweep else [topic])
    addresses = sorted(subscription["Endpoint"].lower() for subscription in large.all("SNS::Subscription").values())
    assert addresses == ["finance@example.com", "ops@example.com"]
    statements = large.one("SNS::TopicPolicy")["PolicyDocument"]["Statement"]
    assert [s["Principal"] for s in statements if s["Effect"] == "Allow"] == [{"Service": "cloudwatch.amazonaws.com"}]


def test_only_a_verify_schedule_brings_a_function_that_gets_one_try_and_two_alarms(sample, existing):
    assert "verify" not in json.dumps(sample.resources).lower()
    function, schedule = existing.function("verify"), existing.named("Scheduler::Schedule", "Name")["customers.verify"]
    assert (function["Timeout"], function["EphemeralStorage"]) == (900, {"Size": 4096})
    assert schedule["ScheduleExpression"] == "cron(0 3 ? * SUN *)"
    assert schedule["ScheduleExpressionTimezone"] == "Europe/Berlin"
    target, tries = schedule["Target"], existing.one("Lambda::EventInvokeConfig")
    assert existing.properties(target["Arn"]) == function
    assert target["Arn"] in json.dumps(existing.properties(target["RoleArn"])["Policies"])
    assert (tries["FunctionName"], tries["MaximumRetryAttempts"]) == (target["Arn"], 0)
    alarms = existing.named("CloudWatch::Alarm", "AlarmName")
    assert alarms["nsexport.failed-verification"]["MetricName"] == "FailedVerifications"
    assert alarms["nsexport.verify-errors"]["Dimensions"][0]["Value"] == target["Arn"]


def test_glue_grants_name_their_tables_while_a_policy_has_room(existing, large):
    def tables(template, handler):
        return {arn.partition(":table/")[2] for arn in template.granted(handler, "glue:.*")} - {""}

    over_files = {"lake/customers", "lake/customers_runs", "lake/saves", "lake/saves_runs"}
    assert tables(existing, "load") == {*over_files, "iceberg/customers"}
    assert tables(existing, "deliver") == {"lake/saves", "lake/saves_runs"}
    assert tables(large, "load") == {"lake/*", "iceberg/*"}


def test_silence_raises_the_overdue_alarm(sample):
    assert sample.named("CloudWatch::Alarm", "AlarmName")["nsexport.overdue"]["TreatMissingData"] == "breaching"


def encryption_of(bucket):
    return bucket["BucketEncryption"]["ServerSideEncryptionConfiguration"][0]["ServerSideEncryptionByDefault"]


def test_only_a_file_with_a_console_exposes_one_and_only_its_bundle_has_the_pages(sample, existing):
    assert [name for name in sample.outputs if "Console" in name] == []
    assert "nsexport.handlers.console.handler" not in sample.named("Lambda::Function", "Handler")
    assert {"NsexportConsoleUrl", "NsexportConsoleRedirectUri", "NsexportConsoleSecret"} <= existing.outputs.keys()
    variables = {name: existing.function(name)["Environment"]["Variables"] for name in ("console", "load", "sweep")}
    assert variables["load"].items() <= variables["console"].items()
    assert "NSEXPORT_CONSOLE_URL" in variables["sweep"]
    assert existing.function("console")["Code"] != existing.function("load")["Code"]
