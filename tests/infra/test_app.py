"""The app behind cdk.json, and the construct in a team's own app."""

import pytest
from aws_cdk import CfnOutput, Environment, NestedStack, Stack, aws_events
from typer.testing import CliRunner

from nsexport.cli.app import app as cli
from nsexport.model.errors import UsageError
from nsexport_cdk import NsExport, NsExportStack
from nsexport_cdk.__main__ import main
from tests.infra.templates import KEY_ID, SAMPLE, Template, config_file, new_app

pytestmark = pytest.mark.xdist_group("infra")

NAMES = {
    "Scheduler::ScheduleGroup": "Name",
    "Events::EventBus": "Name",
    "CloudWatch::Alarm": "AlarmName",
    "CloudWatch::Dashboard": "DashboardName",
}


@pytest.fixture
def refusal(tmp_path, capsys):
    def refusal(config, **context):
        with pytest.raises(SystemExit, match="2"):
            main(new_app(tmp_path, config=str(config), **context))
        assert not list(tmp_path.glob("cdk.out/*.template.json"))
        return capsys.readouterr().err

    return refusal


def test_an_environment_is_a_stack_that_shares_no_name_and_no_metric(sample, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(SAMPLE.parent)
    main(new_app(tmp_path, env="sandbox"))
    assert "Stack nsexport-sandbox, for NetSuite account 1234567_SB1." in capsys.readouterr().err

    sandbox = Template(tmp_path, "nsexport-sandbox")
    assert sandbox.function("load")["Environment"]["Variables"]["NSEXPORT_ENVIRONMENT"] == "sandbox"
    for kind, key in NAMES.items():
        assert sandbox.named(kind, key).keys().isdisjoint(sample.named(kind, key))
    overdue = sandbox.named("CloudWatch::Alarm", "AlarmName")["nsexport-sandbox.overdue"]
    assert overdue["Dimensions"] == [{"Name": "stack", "Value": "nsexport-sandbox"}]


@pytest.mark.parametrize(
    "tables",
    [
        '[exports.a]\nrecord = "customer"\nshedule = "rate(1 day)"',
        '[exports.a]\nrecord = "customer"\nschedule = "*/5 * * * *"',
        '[exports.a]\nquery = "SELECT id FROM customer WHERE ("',
        '[aws]\nkms_key = "alias/finance"',
        "[exports",
    ],
)
def test_a_wrong_file_fails_with_the_message_of_the_cli(tables, tmp_path, refusal):
    path = config_file(tmp_path, tables)
    assert refusal(path) == CliRunner().invoke(cli, ["check", "--config", str(path)]).stderr != ""


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"env": "sandbx"}, "no environment 'sandbx'"),
        ({"env": ""}, "no environment ''"),
        ({"environment": "sandbox"}, "Did you mean 'env'?"),
        ({"ENV": "sandbox"}, "Did you mean 'env'?"),
    ],
)
def test_a_slip_in_naming_the_environment_does_not_deploy_production(context, message, refusal):
    assert message in refusal(SAMPLE, **context)


def test_a_bundle_that_cannot_be_built_is_a_message_each_time(tmp_path, capsys):
    path = config_file(tmp_path, '[aws]\npython = "3.99"')
    for _ in range(2):
        with pytest.raises(SystemExit, match="1"):
            main(new_app(tmp_path, config=str(path), **{"aws:cdk:bundling-stacks": ["**"]}))
        assert "could not be installed for Python 3.99" in capsys.readouterr().err


def test_more_schedules_than_a_stack_holds_are_refused(tmp_path, refusal):
    exports = "".join(f'[exports.e{n}]\nrecord = "customer"\nschedule = "rate(1 day)"\n' for n in range(401))
    assert "has room for 400" in refusal(config_file(tmp_path, exports))


def test_in_a_teams_stack_the_cli_finds_the_same_outputs_and_data_keeps_its_ids(sample, tmp_path):
    secret = "arn:aws:secretsmanager:us-east-1:123456789012:secret:netsuite-AbC123"
    bus = "arn:aws:events:us-east-1:123456789012:event-bus/company"
    path = config_file(tmp_path, f'[aws]\nstack_name = "Finance"\nsecret = "{secret}"\nevent_bus = "{bus}"')
    app = new_app(tmp_path)
    stack = Stack(app, "Finance")
    exports = NsExport(stack, "Exports", config_file=path)
    pattern = aws_events.EventPattern(source=["nsexport"], detail={"account": [exports.config.netsuite.account]})
    aws_events.Rule(stack, "Own", event_bus=exports.event_bus, event_pattern=pattern)
    CfnOutput(stack, "Theirs", value=f"{exports.bucket.bucket_name} {exports.alert_topic.topic_arn}")
    with pytest.raises(UsageError, match="already holds an NsExport"):
        NsExport(stack, "Second", config_file=path)
    app.synth()

    template = Template(tmp_path, "Finance")
    assert template.one("Events::Rule")["EventBusName"] == "company"
    assert template.outputs.pop("Theirs").split() == ["NsexportFilesBucket", *template.all("SNS::Topic")]
    assert template.outputs.keys() == sample.outputs.keys()
    named = [template.outputs[f"Nsexport{key}"] for key in ("Table", "Bucket", "Secret", "EventBus")]
    assert named == ["NsexportStateTable", "NsexportFilesBucket", secret, bus]
    assert secret in template.granted("load", "secretsmanager:GetSecretValue")
    assert template.granted("load", "events:PutEvents") == [bus]


def test_an_environment_that_would_tick_the_checkbox_of_production_is_refused(tmp_path, refusal):
    once = '[exports.new]\nrecord = "salesorder"\nmode = "once"\nexported_field = "custbody_sent"\n'
    told = " ".join(refusal(config_file(tmp_path, once + "[environments.dev]"), env="dev").split())
    assert "environments.dev.exports.new.exported_field: exports.new ticks custbody_sent too" in told


def test_a_stack_that_the_cli_would_not_find_is_refused(tmp_path):
    stack = Stack(new_app(tmp_path), "Finance")
    with pytest.raises(UsageError, match=r'stack_name = "Finance" under \[environments.sandbox.aws\]'):
        NsExport(stack, "Exports", config_file=SAMPLE, environment="sandbox")
    with pytest.raises(UsageError, match="nested stack"):
        NsExport(NestedStack(stack, "Inner"), "Exports", config_file=SAMPLE)


def test_cloudformation_refuses_to_hand_a_stack_to_another_netsuite_account(sample):
    """tests/deploy shows that `cdk deploy` passes the stack's present value."""
    assert sample.parameters["NsexportAccount"]["Default"] == "1234567"
    assert "aws.stack_name" in sample.refusal_unless_equal("NsexportAccount", "1234567")


@pytest.mark.parametrize(
    ("key", "arn"),
    [
        ("event_bus", "arn:aws:events:eu-west-1:123456789012:event-bus/company"),
        ("secret", "arn:aws:secretsmanager:eu-west-1:123456789012:secret:netsuite-AbC123"),
        ("kms_key", f"arn:aws:kms:eu-west-1:123456789012:key/{KEY_ID}"),
    ],
)
def test_a_resource_in_another_region_is_refused(key, arn, tmp_path):
    path = config_file(tmp_path, f'[aws]\n{key} = "{arn}"')
    with pytest.raises(UsageError, match=f"aws.{key} is in eu-west-1"):
        NsExportStack(new_app(tmp_path), config_file=path, env=Environment(region="us-east-1"))


def test_cloudformation_checks_the_region_of_a_stack_that_names_none(large):
    assert "aws.kms_key is in us-east-1" in large.refusal_unless_equal("us-east-1", "us-east-1")


def test_a_python_that_cannot_work_is_refused(tmp_path, refusal):
    assert 'or architecture = "x86_64"' in refusal(config_file(tmp_path, '[aws]\npython = "3.11"'))
    verified = '[exports.a]\nrecord = "customer"\nverify_schedule = "rate(1 day)"'
    path = config_file(tmp_path, f'[aws]\npython = "3.11"\narchitecture = "x86_64"\n{verified}')
    assert "exports.a.verify_schedule: the SQLite" in refusal(path)


def test_a_teams_app_follows_the_command_line_unless_it_names_an_environment(tmp_path):
    app = new_app(tmp_path, env="sandbox")
    stack = Stack(app, "nsexport")
    with pytest.raises(UsageError, match="the CLI would look for nsexport-sandbox"):
        NsExport(stack, "Exports", config_file=SAMPLE)
    assert NsExport(stack, "Exports", config_file=SAMPLE, environment=None).config.netsuite.account == "1234567"
