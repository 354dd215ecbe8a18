"""Stacks synthesized in this process, without their bundle, which tests/deploy builds."""

import json
import re
from pathlib import Path

from aws_cdk import App, Validations
from cdk_nag import AwsSolutionsChecks
from cfnlint.api import ManualArgs, lint

from nsexport_cdk import NsExportStack
from tests.support.policies import STACK_ID, Grant

SAMPLE = Path(__file__).parents[2] / "nsexport.toml"
HANDLERS = ("schedule", "load", "sweep")
LISTENER = """
[listeners.saves]
record = "salesorder"
contexts = "User Interface"
on = "edit"
to = ["files", "events"]
"""
KEY_ID = "1234abcd-12ab-34cd-56ef-1234567890ab"
# The CDK makes each function depend on its role, which its reference to the role already says.
_REDUNDANT_DEPENDENCY = "W3005"
_PSEUDO = {
    "AWS::Partition": "aws",
    "AWS::Region": "us-east-1",
    "AWS::AccountId": "123456789012",
    "AWS::StackId": STACK_ID,
}


def new_app(folder, **context):
    return App(outdir=str(folder / "cdk.out"), context={"aws:cdk:bundling-stacks": [], **context})


def config_file(folder, tables):
    path = folder / "nsexport.toml"
    path.write_text(f'[netsuite]\naccount = "1234567"\n{tables}', encoding="utf-8")
    return path


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def synthesize(folder, config):
    app = new_app(folder)
    stack = NsExportStack(app, config_file=config)
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()
    return Template(folder, stack.stack_name)


class Template:
    """A reference reads as the logical id that it names, whichever attribute it takes."""

    def __init__(self, folder, stack_name):
        self.path = folder / "cdk.out" / f"{stack_name}.template.json"
        document = json.loads(self.path.read_text(), object_hook=_as_text)
        self.resources, self.parameters, self._rules = (document[part] for part in ("Resources", "Parameters", "Rules"))
        self.outputs = {key: output["Value"] for key, output in document["Outputs"].items()}

    def lint(self):
        return lint(self.path.read_text(), config=ManualArgs(ignore_checks=[_REDUNDANT_DEPENDENCY]))

    def refusal_unless_equal(self, *pair):
        checks = (check for rule in self._rules.values() for check in rule["Assertions"])
        [refusal] = [check["AssertDescription"] for check in checks if check["Assert"] == {"Fn::Equals": list(pair)}]
        return refusal

    def all(self, kind):
        found = {id: resource for id, resource in self.resources.items() if resource["Type"] == f"AWS::{kind}"}
        return {id: resource.get("Properties", {}) for id, resource in found.items()}

    def one(self, kind):
        [properties] = self.all(kind).values()
        return properties

    def named(self, kind, key):
        return {properties[key]: properties for properties in self.all(kind).values()}

    def properties(self, id):
        return self.resources[id]["Properties"]

    def function(self, handler):
        return self.named("Lambda::Function", "Handler")[f"nsexport.handlers.{handler}.handler"]

    def grants(self, handler):
        role = self.function(handler)["Role"]
        assert self.properties(role).keys().isdisjoint({"Policies", "ManagedPolicyArns"})
        [policy] = [policy for policy in self.all("IAM::Policy").values() if role in policy["Roles"]]
        return self.grants_of(policy)

    def grants_of(self, policy):
        assert {statement["Effect"] for statement in policy["PolicyDocument"]["Statement"]} == {"Allow"}
        return [
            Grant(action, resource, statement.get("Condition"))
            for statement in policy["PolicyDocument"]["Statement"]
            for action in _listed(statement["Action"])
            for resource in _listed(statement["Resource"])
        ]

    def granted(self, handler, action):
        return [grant.resource for grant in self.grants(handler) if re.fullmatch(action, grant.action)]


def _as_text(node):
    match node:
        case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
            return _PSEUDO.get(name, name)
        case {"Fn::Join": [separator, parts]}:
            return separator.join(parts)
        case {"Fn::Split": [separator, text]}:
            return text.split(separator)
        case {"Fn::Select": [place, parts]}:
            return parts[place]
    return node


def _listed(value):
    return value if isinstance(value, list) else [value]
