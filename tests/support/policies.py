"""The IAM policies of the stack, synthesized once for each version of its sources.

A grant can depend on the file, so there is a stack with a listener and one without. Both use every other feature, under
names that stand for whatever a test calls its own exports and secrets.
"""

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
from collections import namedtuple
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

EXPORT, LISTENER, LOADER_SECRET, DATABASE, PREFIX = "an_export", "a_listener", "a_secret", "lake", "team/"
PLAIN_EXPORT, TABLE_DATABASE, HTTP_SECRET = "a_loader", "iceberg", "a_signing_key"
EARLIER_NAME = "an_earlier_name"
KEY_ID = "1234abcd-12ab-34cd-56ef-1234567890ab"
STACK_ID = "arn:aws:cloudformation:us-east-1:123456789012:stack/Name/5f3a9c10-0b5a-11f1-9a41-3e6f8d2b5c90"

_CHECKOUT = Path(__file__).parents[2]
_EXPORTS = f"""
[netsuite]
account = "1234567"

[aws]
prefix = "{PREFIX}"
kms_key = "{KEY_ID}"
glue_database = "{DATABASE}"
table_database = "{TABLE_DATABASE}"

[console]
issuer = "https://login.example.com"
client_id = "nsexport"
viewers = "*@example.com"

[exports.{EXPORT}]
record = "customer"
to = ["table", "files"]
verify_schedule = "rate(1 day)"
renamed_from = "{EARLIER_NAME}"
http = {{ url = "https://example.com", secret = "{HTTP_SECRET}" }}

[exports.{PLAIN_EXPORT}]
loader = "loader.py:load"
secrets = {{ api = "{LOADER_SECRET}" }}
"""
_LISTENERS = f"""
[listeners.{LISTENER}]
record = "salesorder"
contexts = "User Interface"
on = "edit"
to = ["table", "files", "events"]
http = {{ url = "https://example.com", secret = "{HTTP_SECRET}" }}
"""

Grant = namedtuple("Grant", ["action", "resource", "condition"])
# The stack's outputs, and each handler's grants. A resource that the stack makes goes by its logical id.
Policies = namedtuple("Policies", ["outputs", "grants"])


@cache
def policies(has_listener):
    stack = _stacks()["listening" if has_listener else "plain"]
    grants = {handler: [Grant(*grant) for grant in listed] for handler, listed in stack["grants"].items()}
    return Policies(stack["outputs"], grants)


def _stacks():
    folder = _CHECKOUT / ".policies_cache"
    folder.mkdir(exist_ok=True)
    stored = folder / f"{_fingerprint()}.json"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stored.exists():
            # A process of its own spares this one the CDK, and the CDK whatever a test has patched.
            # The CDK's own check of a template is slow to start, and tests/infra runs it.
            command, env = [sys.executable, "-m", __spec__.name], os.environ | {"CDK_VALIDATION": "false"}
            done = subprocess.run(command, cwd=_CHECKOUT, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"The stack could not be synthesized:\n{done.stderr}"
            (folder / "new").write_text(done.stdout)
            (folder / "new").replace(stored)
    return json.loads(stored.read_text())


def _fingerprint():
    """Of the constructs, the modules of nsexport that they import, the CDK, and the files that read the template."""
    constructs, package = (Path(find_spec(name).origin).parent for name in ("nsexport_cdk", "nsexport"))
    sources = [file.read_bytes() for file in sorted(constructs.glob("*.py"))]
    imported = set(re.findall(r"^from nsexport\.(\S+)", b"".join(sources).decode(), re.MULTILINE))
    files = [Path(__file__), _CHECKOUT / "tests/infra/templates.py"]
    for path in sorted(name.replace(".", "/") for name in imported):
        files += [*package.glob(f"{path}.py"), *sorted(package.glob(f"{path}/*.py"))]
    sources += [metadata.version("aws-cdk-lib").encode(), *map(Path.read_bytes, files)]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


def _synthesize(tables):
    from nsexport_cdk import NsExportStack
    from tests.infra.templates import Template, new_app, write_files

    with TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, {"nsexport.toml": tables, "loader.py": "def load(ctx): ..."})
        app = new_app(folder)
        stack = NsExportStack(app, config_file=folder / "nsexport.toml")
        app.synth()
        template = Template(folder, stack.stack_name)
    handlers = [handler.split(".")[2] for handler in template.named("Lambda::Function", "Handler")]
    grants = {handler: template.grants(handler) for handler in handlers}
    for person in ("viewer", "operator"):
        grants[person] = template.grants_of(template.properties(template.outputs[f"Nsexport{person.title()}Policy"]))
    return {"outputs": template.outputs, "grants": grants}


if __name__ == "__main__":
    print(json.dumps({"plain": _synthesize(_EXPORTS), "listening": _synthesize(_EXPORTS + _LISTENERS)}))
