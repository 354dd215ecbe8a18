import json
import os
import platform
import shlex
import ssl
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import tenacity

from nsexport.simulator import Simulator
from tests.deploy.commands import CHECKOUT, QUIET_CDK, THIS_PYTHON, output_of
from tests.deploy.emulator import ACCOUNT, REGION, Emulator
from tests.deploy.rule_target import RuleTarget
from tests.deploy.subscriber import Subscriber
from tests.support.target import Target

# ministack runs handlers on its own interpreter and processor.
ARCHITECTURE = "x86_64" if platform.machine() == "x86_64" else "arm64"
PATIENCE_SECONDS = 150


@dataclass
class Deployment:
    """A user's folder, with its stack on ministack and its NetSuite on the simulator."""

    folder: Path
    aws: Emulator
    sim: Simulator
    base_url: str
    # The name of each export, listener and sync, and the body of its table in the file.
    exports: dict[str, str] = field(default_factory=dict)
    listeners: dict[str, str] = field(default_factory=dict)
    syncs: dict[str, str] = field(default_factory=dict)
    sync_events: RuleTarget | None = None
    alerts: Subscriber | None = None
    target: Target | None = None

    def bootstrap(self):
        self._cdk("bootstrap", f"aws://{ACCOUNT}/{REGION}")

    def deploy(self, account=None):
        # The CDK's own check of a template takes longer to start than the rest of a synthesis. tests/infra runs it.
        app = shlex.join(["env", "CDK_VALIDATION=false", "python", "-P", str(Path(__file__).with_name("app.py"))])
        (self.folder / "cdk.json").write_text(json.dumps({"app": app}))
        (self.folder / "nsexport.toml").write_text(
            f'[netsuite]\naccount = "{account or self.sim.account}"\nconcurrency = 2\nbase_url = "{self.base_url}"\n'
            f'[aws]\npython = "{THIS_PYTHON}"\narchitecture = "{ARCHITECTURE}"\n'
            + "".join(f"[exports.{name}]\n{table}\n" for name, table in self.exports.items())
            + "".join(f"[listeners.{name}]\n{table}\n" for name, table in self.listeners.items())
            + "".join(f"[syncs.{name}]\n{table}\n" for name, table in self.syncs.items())
        )
        self._cdk("deploy", "--require-approval=never", "--outputs-file=outputs.json")

    @property
    def outputs(self):
        return json.loads((self.folder / "outputs.json").read_text())["nsexport"]

    def cli(self, *arguments, stdin=""):
        return output_of(sys.executable, "-m", "nsexport", *arguments, cwd=self.folder, env=self.aws.env, stdin=stdin)

    def report(self, *arguments):
        return json.loads(self.cli(*arguments, "--json"))

    def cat(self, name, *options):
        return [json.loads(line) for line in self.cli("cat", name, *options).splitlines()]

    def post(self, listener, body, headers):
        """To the stack's API. Its host name resolves nowhere, so that goes in a header."""
        host = {"Host": urlsplit(self.outputs["NsexportWebhookUrl"]).netloc}
        request = Request(f"{self.aws.url}/listeners/{listener}", body.encode(), headers | host)
        try:
            with urlopen(request, context=ssl.create_default_context(cafile=self.aws.certificate), timeout=60) as reply:
                return reply.status
        except HTTPError as refusal:
            return refusal.code

    def keys(self, prefix):
        listing = self.aws.client("s3").list_objects_v2(Bucket=self.outputs["NsexportBucket"], Prefix=prefix)
        return [item["Key"] for item in listing.get("Contents", [])]

    def read(self, key):
        return self.aws.client("s3").get_object(Bucket=self.outputs["NsexportBucket"], Key=key)["Body"].read()

    def scheduled_exports(self):
        scheduler = self.aws.client("scheduler")
        schedules = [
            scheduler.get_schedule(Name=listed["Name"], GroupName=listed["GroupName"])
            for listed in scheduler.list_schedules()["Schedules"]
        ]
        triggers = [json.loads(schedule["Target"].get("Input") or "{}") for schedule in schedules]
        return {trigger["export"] for trigger in triggers if "export" in trigger}

    def logs(self):
        logs = self.aws.client("logs")
        groups = [group["logGroupName"] for group in logs.describe_log_groups()["logGroups"]]
        return "\n".join(event["message"] for g in groups for event in logs.filter_log_events(logGroupName=g)["events"])

    def wait_for(self, look):
        """The first result of `look` that is not empty."""
        found = tenacity.Retrying(
            retry=tenacity.retry_if_not_result(bool),
            wait=tenacity.wait_fixed(1),
            stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
            retry_error_callback=lambda _: None,
        )(look)
        assert found, f"It never happened. The Lambdas logged:\n{self.logs()}"
        return found

    def _cdk(self, *arguments):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = self.aws.env | QUIET_CDK | {"PATH": path, "CDK_HOME": str(self.folder / ".cdk")}
        output_of(CHECKOUT / "node_modules/.bin/cdk", *arguments, "--no-notices", cwd=self.folder, env=env)
