"""The commands under the stack's two policies for people. A call that the policy lacks is refused as AWS would."""

import json
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from nsexport.backends.aws.clients import client
from nsexport.config import load_config
from nsexport.sources.inbox import Message
from nsexport.sources.saves import inbox_of
from nsexport.wiring.stack import open_stack
from tests.support.customers import IDS, export
from tests.support.guarded_sdk import as_person
from tests.support.roles import Role
from tests.support.target import SECRET, serving_target
from tests.support.webhooks import ORDERS, save

EXPORT = export(extra='to = ["table", "files", "events", "http"]\ntransform = "shape.py:shape"\nmax_rejected = 1')
SHAPE = """
import os

def shape(record):
    if record["id"] == 2 and "MENDED" not in os.environ:
        raise ValueError("No terms")
    return record
"""


@pytest.fixture
def target():
    with serving_target() as target:
        yield target


@pytest.fixture
def deployed(project, stack, target, monkeypatch):
    """It has dead letters, and its export rejects one row."""
    (project.folder / "shape.py").write_text(SHAPE)
    project.configure(EXPORT.replace("page_size = 1", "") + target.setting + ORDERS)
    client("secretsmanager").create_secret(Name="shipping/hook", SecretString=SECRET)
    target.now = stack.now
    stack.add_tables(monkeypatch, "iceberg")
    client("events").create_event_bus(Name="nsexport")
    url = stack.outputs["NsexportDeadLetterQueueUrl"] = client("sqs").create_queue(QueueName="dead")["QueueUrl"]
    for name in ("customers", "another"):
        client("sqs").send_message(QueueUrl=url, MessageBody=json.dumps({"export": name, "run": "a", "job": "1-plan"}))
    stack.deploy()
    stack.sweep()
    return stack


def test_a_viewer_sees_the_same_health_and_causes_and_no_record(project, deployed, target):
    target.answer = lambda event: (503,)
    run = project.run("customers")["run"]
    with open_stack(load_config(project.config_file, None), "") as deployment:
        now = deployed.now()
        inbox_of(deployment.runtime, "orders").add(Message(id="a", received_at=now, changed_at=now), save().encode())
    errors = project.report("errors")

    with as_person("viewer", project.config_file, deployed):
        status = project.report("status")
        assert (status["exports"][0]["health"], status["blocked"]) == ("problems", None)
        assert status["listeners"][0]["waiting_since"] == now.isoformat().replace("+00:00", "Z")
        assert project.report("errors") == errors
        assert (errors["dead_letters"], {cause["kind"] for cause in errors["causes"]}) == (2, {"row", "outbox"})
        assert project.report("status", "customers")["runs"][0]["run"] == run
        assert project.report("watermark", "customers")["watermark"]
        for command in (
            "cat customers",
            "cat customers --events",
            "preview customers",
            "preview orders",
            f"status customers --run {run}",
        ):
            result = project.cli(*command.split())
            assert (result.exit_code != 0, result.stdout) == (True, ""), command
        assert project.cli("run", "customers", "--no-wait").exit_code == 2


def test_an_operator_can_give_every_routine_command(project, deployed, sim, monkeypatch):
    def do(command, stdin=None):
        result = project.cli(*command.split(), stdin=stdin)
        assert (result.exit_code, denials) == (0, []), f"{command}: {result.output}"
        return result.stdout

    with as_person("operator", project.config_file, deployed) as denials:
        do("credentials", stdin=json.dumps(sim.credentials("oauth2")))
        run = project.run("customers", after=timedelta(hours=1))["run"]
        for command in ("status", f"status customers --run {run}", "errors", "tables", "preview orders"):
            do(command)
        monkeypatch.setenv("MENDED", "yes")
        do("retry --all")
        assert project.report("errors") == {"causes": [], "dead_letters": 1}
        assert len(do("cat customers --current").splitlines()) == len(IDS)
        assert project.report("sql", "SELECT count(*) AS n FROM customers")["rows"] == [{"n": len(IDS)}]
        do("preview customers")
        do("discover customer")
        project.cli("doctor")
        sim.data.delete("customer", 3, trace=False)
        do("verify customers --repair --yes")
        assert len(do("cat customers --events").splitlines()) >= len(IDS)
        do("replay customers --from 2026-03-01 --yes")
        do("pause --all")
        do("resume --all")
        do("watermark customers --set 2026-03-01 --yes")
        do("run customers --no-wait")
        do("cancel customers --yes")
        do("resolve customers --yes")


def test_a_viewer_sees_and_an_operator_closes_what_removed_names_left(project, deployed, target, sim):
    target.answer = lambda event: (503,)
    deployed.secret = json.dumps(sim.credentials("oauth2") | {"certificate_expires": "2026-03-10"})
    project.run("customers")
    project.report("run", "customers", "--no-wait")
    with open_stack(load_config(project.config_file, None), "") as deployment:
        now = deployed.now()
        inbox_of(deployment.runtime, "orders").add(Message(id="a", received_at=now, changed_at=now), save().encode())
    project.configure(ORDERS.replace("listeners.orders", "listeners.invoices").replace("salesorder", "invoice"))
    deployed.deploy()
    deployed.sweep()
    status, errors = project.report("status"), project.report("errors")
    assert ([one["name"] for one in status["removed"]], len(status["warnings"])) == (["customers", "orders"], 1)

    with as_person("viewer", project.config_file, deployed):
        assert (project.report("status"), project.report("errors")) == (status, errors)
    with as_person("operator", project.config_file, deployed) as denials:
        for command in ("cancel customers", "resolve customers", "resolve orders"):
            result = project.cli(*command.split(), "--yes")
            assert (result.exit_code, denials) == (0, []), f"{command}: {result.output}"
        assert project.report("status")["removed"] == []


@pytest.mark.parametrize(
    ("call", "only"),
    [
        (("use_table", "Query", "problems/orders"), {"viewer", "operator"}),
        (("use_table", "Query", "inbox/orders"), {"operator"}),
        (("use_table", "GetItem", "inbox/orders"), {"operator"}),
        (("use_table", "Query", "log/orders/RUN"), {"operator"}),
        (("use_table", "PutItem", "exports"), {"operator"}),
        (("read_file", ".work/orders/problems/RUN-1.json"), {"operator"}),
        (("read_secret", "NsexportSecret"), {"operator"}),
        (("send", "NsexportDeliverQueueUrl"), {"operator"}),
        (("send", "NsexportMergeQueueUrl"), {"operator"}),
        (("use_bus", "PutEvents"), {"operator"}),
        (("use_table", "DeleteItem", "exports"), set()),
        (("delete_file", "orders/data/RUN/0.jsonl.gz"), set()),
        (("use_table_catalog", "DeleteTable", "orders"), set()),
        (("read_secret", "NsexportWebhookSecret"), set()),
        (("read_loader_secret", "rates/key"), set()),
    ],
    ids=lambda value: " ".join(sorted(value) if isinstance(value, set) else value),
)
def test_no_other_person_may_make_the_call(project, call, only):
    project.configure(ORDERS)

    def may(person):
        try:
            getattr(Role(person, load_config(project.config_file, None), lambda _: None), call[0])(*call[1:])
        except ClientError:
            return False
        return True

    assert set(filter(may, ("viewer", "operator"))) == only
