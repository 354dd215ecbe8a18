"""A real `cdk deploy` to ministack, which runs the bundled handlers under their own roles."""

import json
import sys
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError
from pyiceberg.catalog.glue import GlueCatalog

from tests.deploy.commands import CHECKOUT, output_of
from tests.deploy.loader_project import SECRET, SECRET_ID
from tests.deploy.rule_target import RuleTarget
from tests.support import target
from tests.support.remote_tables import copying_io
from tests.support.webhooks import save, signed


@pytest.fixture
def column_in_glue(deployment, tmp_path, monkeypatch):
    """A column's values in order, as PyIceberg reads them through Glue."""
    monkeypatch.setattr(GlueCatalog, "_load_file_io", lambda *_, **__: copying_io(deployment.read, tmp_path))
    catalog = GlueCatalog("glue", client=deployment.aws.client("glue"))
    database = deployment.outputs["NsexportTableDatabase"]
    return lambda table, column: sorted(catalog.load_table((database, table)).scan().to_arrow()[column].to_pylist())


def test_a_second_deploy_adds_and_removes_exports_and_keeps_a_watermark(deployment):
    first = deployment.report("run", "kept")
    assert (first["rows"], first["watermark"] is None) == (60, False)
    assert deployment.scheduled_exports() == {"ledger", "kept", "removed"}
    outputs = deployment.outputs

    deployment.exports["added"] = deployment.exports.pop("removed")
    deployment.deploy()

    assert [key for key, value in deployment.outputs.items() if value != outputs[key]] == ["NsexportSettings"]
    assert deployment.scheduled_exports() == {"ledger", "kept", "added"}
    assert deployment.report("status", "kept")["watermark"] == first["watermark"]
    deployment.sim.data.update("customer", 7, entityid="Renamed")
    deployment.sim.clock.advance(timedelta(minutes=1))
    second = deployment.report("run", "kept")
    assert [(row["id"], row["entityid"]) for row in deployment.cat("kept", "--run", second["run"])] == [(7, "Renamed")]
    assert deployment.report("run", "added")["rows"] == 60


def test_a_project_for_another_netsuite_account_cannot_take_the_stack_over(deployment):
    file, cloudformation = deployment.folder / "nsexport.toml", deployment.aws.client("cloudformation")
    text, before = file.read_text(), cloudformation.describe_stacks(StackName="nsexport")["Stacks"]
    try:
        with pytest.raises(AssertionError, match="exports another NetSuite account than 7654321"):
            deployment.deploy(account="7654321")
    finally:
        file.write_text(text)
    assert cloudformation.describe_stacks(StackName="nsexport")["Stacks"] == before


def test_an_edit_and_a_deletion_arrive_at_a_rules_target(deployment):
    sim = deployment.sim
    pattern = {"source": ["nsexport"], "detail": {"account": [sim.account], "name": ["orders"]}}
    target = RuleTarget(deployment, "orders", pattern)

    def poll():
        sim.clock.advance(timedelta(minutes=1))
        events = target.events_up_to(run=deployment.report("run", "orders")["run"])
        # An event may come twice.
        return {(event["detail-type"], event["detail"].get("record_id")): event["detail"] for event in events}

    sim.data.insert_many("transaction", [{"id": id, "recordtype": "salesorder", "tranid": f"SO{id}"} for id in (8, 9)])
    assert poll().keys() == {("record.created", "8"), ("record.created", "9"), ("run.succeeded", None)}

    sim.data.update("transaction", 8, tranid="Renamed")
    sim.data.delete("transaction", 9)
    details = poll()
    assert details.keys() == {("record.updated", "8"), ("record.deleted", "9"), ("run.succeeded", None)}
    assert details["record.updated", "8"]["data"]["tranid"] == "Renamed"
    assert [row["tranid"] for row in deployment.cat("orders", "--current")] == ["Renamed"]


def test_a_new_record_arrives_at_a_url_in_a_signed_post(deployment):
    deployment.aws.client("secretsmanager").create_secret(Name="shipping/hook", SecretString=target.SECRET)
    deployment.sim.data.insert("transaction", id=70, recordtype="itemfulfillment", tranid="IF70")
    deployment.sim.clock.advance(timedelta(minutes=1))

    deployment.report("run", "shipments")

    # The target takes only a post whose signature the reference library has verified.
    event = deployment.wait_for(lambda: deployment.target.taken)[0]
    assert (event["name"], event["record_id"], event["data"]["tranid"]) == ("shipments", "70", "IF70")


def test_a_save_posted_through_api_gateway_arrives_at_a_rules_target(deployment):
    target = RuleTarget(deployment, "approvals", {"source": ["nsexport"], "detail": {"name": ["approvals"]}})
    secret = deployment.cli("credentials", "--webhook").strip()
    body = save(data={"tranid": "SO17", "memo": "Grüße, 東京"})

    deployment.cli("suitescript", "netsuite")
    settings = deployment.folder / "netsuite/src/FileCabinet/SuiteScripts/nsexport/settings.js"
    assert deployment.outputs["NsexportWebhookUrl"] in settings.read_text()

    assert deployment.post("approvals", body, signed("a", body, secret="another")) == 401
    assert deployment.post("unknown", body, signed("a", body, secret=secret)) == 404
    assert deployment.post("approvals", body, signed("a", body, secret=secret)) == 202

    [event] = [event for event in target.events_up_to(record_id="901") if event["detail-type"].startswith("record.")]
    assert (event["detail-type"], event["detail"]["type"]) == ("record.updated", "approve")
    assert event["detail"]["data"]["memo"] == "Grüße, 東京"
    assert [row["tranid"] for row in deployment.wait_for(lambda: deployment.cat("approvals"))] == ["SO17"]


def test_one_schedule_runs_a_sync_into_its_tables_and_an_event_says_so(deployment, column_in_glue):
    detail = deployment.sync_events.events_up_to(name="ledger")[0]["detail"]

    assert (detail["account"], detail["absent"]) == (deployment.sim.account, ["budgets"])
    assert column_in_glue("customer", "id") == list(range(1, 61))
    assert column_in_glue("fiscalcalendar", "name") == ["Standard"]
    manifest = json.loads(deployment.read(min(deployment.keys("customer/runs/"))))
    run = manifest["run"]
    jobs = deployment.report("status", "customer", "--run", run)["jobs"]
    assert [job["rows_read"] for job in jobs if job["kind"] == "read"] == [30, 30]
    assert sorted(file["path"] for file in manifest["files"]) == deployment.keys(f"customer/data/{run}/")
    assert sorted(row["id"] for row in deployment.cat("customer", "--run", run)) == list(range(1, 61))
    dead_letters = deployment.aws.client("sqs").receive_message(
        QueueUrl=deployment.outputs["NsexportDeadLetterQueueUrl"]
    )
    assert not dead_letters.get("Messages")


def test_a_partitioned_loader_with_a_bundled_library_fills_a_table_in_glue(deployment, column_in_glue):
    for python in (sys.executable, CHECKOUT / ".venv-ministack/bin/python"):
        output_of(python, "-c", "import importlib.util as u; assert not u.find_spec('roman')", cwd=deployment.folder)
    deployment.aws.client("secretsmanager").create_secret(Name=SECRET_ID, SecretString=SECRET)

    assert deployment.report("run", "numerals")["rows"] == 3

    rows = sorted((row["numeral"], row["api"]) for row in deployment.cat("numerals"))
    assert rows == [("IV", SECRET), ("MCMXCIX", SECRET), ("MMXXVI", SECRET)]
    assert SECRET not in deployment.logs()
    assert column_in_glue("numerals", "numeral") == ["IV", "MCMXCIX", "MMXXVI"]


def test_only_merge_has_duckdb_and_it_has_nothing_of_the_users_but_the_configuration(deployment):
    template = json.loads((deployment.folder / "cdk.out/nsexport.template.json").read_text())
    functions = (one["Properties"] for one in template["Resources"].values() if one["Type"] == "AWS::Lambda::Function")
    for function in functions:
        bundle = deployment.folder / "cdk.out" / f"asset.{function['Code']['S3Key'].removesuffix('.zip')}"
        found = {
            name
            for name in ("duckdb", "pyiceberg", "pyarrow", "roman", "user-files/loaders")
            if (bundle / name).exists()
        }
        is_merge = function["Handler"] == "nsexport.handlers.merge.handler"
        assert found == ({"duckdb", "pyiceberg"} if is_merge else {"roman", "user-files/loaders"})


def test_an_alert_names_the_export_that_failed(deployment):
    alert = deployment.wait_for(deployment.alerts.next_alert)
    assert alert["Subject"] == "vendors failed [nsexport]"
    assert "NetSuite does not know the table 'vendor'" in alert["Message"]


def test_the_sweep_runs_on_its_schedule_and_no_handler_is_denied_a_call(deployment):
    deployment.wait_for(lambda: "OverdueExports" in deployment.logs())
    assert "AccessDenied" not in deployment.logs()


def test_a_role_is_denied_what_the_stack_does_not_grant(deployment):
    """Shows that the other tests ran with IAM enforced."""
    functions = deployment.aws.client("lambda").list_functions()["Functions"]
    [role] = [function["Role"] for function in functions if function["Handler"] == "nsexport.handlers.load.handler"]
    session = deployment.aws.client("sts").assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
    secrets = deployment.aws.client(
        "secretsmanager",
        aws_access_key_id=session["AccessKeyId"],
        aws_secret_access_key=session["SecretAccessKey"],
        aws_session_token=session["SessionToken"],
    )
    secret = deployment.outputs["NsexportSecret"]
    assert "client_id" in secrets.get_secret_value(SecretId=secret)["SecretString"]
    with pytest.raises(ClientError, match="AccessDenied"):
        secrets.put_secret_value(SecretId=secret, SecretString="{}")
