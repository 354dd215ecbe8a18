import json
from datetime import timedelta

import pytest

from nsexport.backends.aws.clients import client
from nsexport.model.clock import SystemClock
from tests.support.customers import IDS, export

SCHEDULE = 'schedule = "rate(15 minutes)"'


def last_run(project):
    return project.report("status", "customers")["last_run"]


def test_the_lambdas_do_a_run_and_cat_reads_it_from_under_the_prefix(project, stack):
    run = project.run("customers")
    assert (run["status"], run["rows"]) == ("succeeded", len(IDS))
    assert [row["id"] for row in project.cat("customers")] == IDS
    client("s3").head_object(Bucket=stack.outputs["NsexportBucket"], Key=f"team/customers/runs/{run['run']}.json")
    status = project.cli("status")
    assert "account 1234567, stack nsexport in AWS account 123456789012, us-east-1" in status.stderr
    assert project.report("status")["warnings"] == []


def test_sql_reads_the_files_from_the_bucket(project, stack):
    project.run("customers")
    assert project.report("sql", "SELECT list(id ORDER BY id) AS ids FROM customers")["rows"] == [{"ids": IDS}]


def test_no_wait_leaves_the_run_to_the_stack(project, stack):
    started = project.report("run", "customers", "--no-wait")
    assert (started["status"], project.sim.traffic.requests) == ("pending", [])
    stack.drain()
    assert (last_run(project)["run"], last_run(project)["status"]) == (started["run"], "succeeded")


def test_no_wait_is_refused_where_nobody_else_would_work(project):
    project.configure(export())
    result = project.cli("run", "customers", "--no-wait")
    assert (result.exit_code, "Drop --no-wait" in result.stderr) == (2, True)


def test_ctrl_c_stops_the_waiting_and_not_the_run(project, stack, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SystemClock, "sleep", interrupt)
    result = project.cli("run", "customers")
    assert (result.exit_code, "goes on in AWS" in result.stderr) == (130, True)
    stack.drain()
    assert last_run(project)["status"] == "succeeded"


def test_a_cancelled_run_publishes_nothing(project, stack):
    project.report("run", "customers", "--no-wait")
    assert project.cli("cancel", "customers", "--yes").exit_code == 0
    stack.drain()
    assert (last_run(project)["status"], project.cat("customers")) == ("cancelled", [])


def test_a_failed_run_is_retried(project, stack):
    project.sim.faults.refuse_logins = True
    project.fail("customers")
    failed = last_run(project)["run"]
    assert "Logins are paused" in project.report("status")["blocked"]
    project.sim.faults.refuse_logins = False
    stack.secret = json.dumps(project.sim.credentials("oauth2"))
    retried = project.report("retry", "customers")
    assert (retried["run"], retried["status"]) == (failed, "succeeded")


@pytest.mark.parametrize(
    ("name", "tables", "cause"),
    [
        ("customers", export(extra=f'{SCHEDULE}\nwhere = "id > 3"'), "is deployed with other settings"),
        ("added", export(extra=SCHEDULE) + export("added"), "is not deployed"),
    ],
    ids=["changed", "added"],
)
def test_a_run_from_a_file_that_was_not_deployed_is_refused(project, stack, name, tables, cause):
    project.configure(tables, concurrency=2)
    result = project.cli("run", name)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert project.report("status", name)["last_run"] is None
    assert [cause in warning for warning in project.report("status")["warnings"]] == [True]
    stack.deploy()
    assert project.run(name)["status"] == "succeeded"


def test_another_schedule_is_a_warning_and_no_bar_to_a_run(project, stack):
    project.configure(export(extra='schedule = "rate(1 hour)"'), concurrency=2)
    assert "is deployed with rate(15 minutes)" in project.cli("status").stdout
    assert project.run("customers")["status"] == "succeeded"


def test_a_run_need_not_wait_for_the_first_sweep(project, new_stack):
    new_stack.secret = json.dumps(project.sim.credentials("tba"))
    assert project.report("run", "customers", "--no-wait")["status"] == "pending"
    assert "The sweep has not run yet" in project.cli("status").stdout


def test_an_edit_to_another_export_is_no_bar_to_a_run(project, stack):
    project.configure(export(extra=SCHEDULE) + export("added"), concurrency=2)
    assert project.run("customers")["status"] == "succeeded"


def test_the_file_of_the_deploy_before_is_refused_though_the_sweep_last_saw_it(project, stack):
    project.configure(export(extra='where = "id > 3"'), concurrency=2)
    stack.deploy()
    project.configure(export(extra=SCHEDULE), concurrency=2)
    result = project.cli("run", "customers")
    assert (result.exit_code, "not the one that was just deployed" in result.stderr) == (2, True)


def test_under_a_new_prefix_a_delta_starts_with_a_full_load(project, stack, monkeypatch):
    project.run("customers")
    stack.move_files(monkeypatch, "moved/")
    assert [project.run("customers")["rows"] for _ in range(2)] == [len(IDS), 0]
    assert [row["id"] for row in project.cat("customers", "--current")] == IDS


def test_there_is_no_current_state_without_its_full_load(project, stack):
    first, _ = project.run("customers"), project.run("customers")
    client("s3").delete_object(Bucket=stack.outputs["NsexportBucket"], Key=f"team/customers/runs/{first['run']}.json")
    result = project.cli("cat", "customers", "--current")
    assert (result.exit_code, result.stdout, "--full" in result.stderr) == (1, "", True)


def test_no_run_starts_during_a_deploy(project, stack):
    stack.status = "UPDATE_IN_PROGRESS"
    assert "is changing" in project.fail("customers")
    assert last_run(project) is None


def test_the_stack_is_sought_in_the_region_that_the_cdk_deploys_to(project, stack, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    stack.outputs_by_stack.clear()
    assert "no stack nsexport in eu-west-1" in project.cli("status").stderr


def test_status_tells_when_nothing_runs(project, stack):
    stack.advance(timedelta(hours=1))
    shown = project.cli("status").stdout
    assert "customers: overdue" in shown
    assert "The sweep last ran at" in shown


def test_an_environment_has_a_stack_of_its_own(project, stack):
    project.configure(export() + '[environments.sandbox]\nnetsuite.account = "1234567_SB1"')
    result = project.cli("status", "--env", "sandbox")
    assert (result.exit_code, "no stack nsexport-sandbox in us-east-1" in result.stderr) == (2, True)
    stack.outputs_by_stack["nsexport-sandbox"] = {"Other": "stack"}
    result = project.cli("status", "--env", "sandbox")
    assert (result.exit_code, "has no output NsexportTable" in result.stderr) == (2, True)


def test_whoever_may_not_read_the_secret_can_still_start_a_run(project, stack):
    stack.refusals["GetSecretValue"] = "AccessDeniedException"
    assert project.report("status")["blocked"] is None
    assert project.report("run", "customers", "--no-wait")["status"] == "pending"


@pytest.mark.parametrize(
    ("operation", "code", "exit_code", "remedy"),
    [
        ("DescribeStacks", "ExpiredToken", 2, "Sign in to AWS"),
        ("GetItem", "AccessDeniedException", 2, "Ask for that permission"),
        ("ListObjectsV2", "NoSuchBucket", 1, "resources exist"),
    ],
)
def test_a_refusal_by_aws_comes_with_a_remedy(project, stack, operation, code, exit_code, remedy):
    stack.refusals[operation] = code
    result = project.cli("cat", "customers")
    assert (result.exit_code, code in result.stderr, remedy in result.stderr) == (exit_code, True, True)


@pytest.mark.parametrize(
    ("variable", "value", "remedy"), [("AWS_DEFAULT_REGION", "", "region"), ("AWS_PROFILE", "absent", "AWS_PROFILE")]
)
def test_a_machine_that_is_not_set_up_for_aws_is_told_of_local(project, monkeypatch, variable, value, remedy):
    project.local = False
    project.configure(export())
    monkeypatch.setenv("AWS_ENDPOINT_URL", project.base_url)
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.setenv(variable, value)
    command = project.spawn("status")
    _, told = command.communicate()
    assert (command.returncode, remedy in told, "--local DIR" in told) == (2, True, True), told


def test_events_wait_for_a_missing_bus_and_point_to_large_data_in_the_bucket(project, stack):
    project.configure(export(extra='to = "events"'))
    stack.deploy()
    project.sim.data.update("customer", 1, entityid="x" * 300_000)
    assert "The event bus nsexport does not exist" in project.fail("customers")

    client("events").create_event_bus(Name="nsexport")
    assert project.report("retry", "customers")["status"] == "succeeded"
    assert {(entry["EventBusName"], entry["Source"]) for entry in stack.entries} == {("nsexport", "nsexport")}
    assert {"run.failed", "run.succeeded"} < {entry["DetailType"] for entry in stack.entries}
    details = [json.loads(entry["Detail"]) for entry in stack.entries if entry["DetailType"].startswith("record.")]
    details.sort(key=lambda detail: detail["record_id"])
    assert [int(detail["record_id"]) for detail in details] == IDS
    bucket, _, key = details[0]["data_url"].removeprefix("s3://").partition("/")
    assert json.load(client("s3").get_object(Bucket=bucket, Key=key)["Body"]) == {"id": 1, "entityid": "x" * 300_000}

    assert {event["id"] for event in project.cat("customers", "--events")} == {detail["id"] for detail in details}


def test_retry_queues_an_exports_dead_letters_again_and_leaves_the_others(project, stack):
    sqs = client("sqs")
    url = stack.outputs["NsexportDeadLetterQueueUrl"] = sqs.create_queue(QueueName="dead")["QueueUrl"]
    for name in ("customers", "another"):
        sqs.send_message(QueueUrl=url, MessageBody=json.dumps({"export": name, "run": "gone", "job": "1-plan"}))
    project.run("customers")
    assert project.report("errors")["dead_letters"] == 2

    assert project.report("retry", "customers")["dead_letters"] == 1
    assert project.report("errors")["dead_letters"] == 1
    assert "customers" in sqs.receive_message(QueueUrl=stack.outputs["NsexportQueueUrl"])["Messages"][0]["Body"]


def test_verify_repair_backfill_and_watermark_work_on_a_stack(project, stack, sim):
    project.run("customers", after=timedelta(hours=1))
    sim.data.delete("customer", 3, trace=False)
    assert project.cli("verify", "customers").exit_code == 3
    assert [cause["kind"] for cause in project.report("errors")["causes"]] == ["verify"]
    assert project.cli("resolve", "customers", "--problem", "verify", "--yes").exit_code == 0
    assert project.report("errors")["causes"] == []

    assert project.report("verify", "customers", "--repair", "--yes")["extra"] == ["3"]
    assert project.report("run", "customers", "--from", "2026-03-01")["rows"] == len(IDS) - 1
    project.report("watermark", "customers", "--set", "2026-03-01", "--yes")
    assert project.run("customers")["rows"] == len(IDS) - 1
