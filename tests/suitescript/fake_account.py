"""Drives netsuite/main.js, which runs a written project's scripts against fakes of the N/ modules."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import parse

from tests.support.webhooks import SECRET

OUTBOX = "customrecord_nsexport_outbox"
SECRETS = {"custsecret_nsexport_webhook": SECRET, "custsecret_nsexport_outbox": "the outbox's own"}
_FIELD_PREFIX = "custrecord_nsexport_"


@dataclass
class Execution:
    log: list[str]
    posts: list[dict]
    queued: list[str]
    error: str | None
    id: int | None = None

    @property
    def answers(self):
        """Each post's listener and status, which is None if the post threw."""
        return [(post["url"].rpartition("/")[2], post["answer"]) for post in self.posts]

    @property
    def accepted(self):
        """The body of the one post, which the receiver took."""
        assert [post["answer"] for post in self.posts] == [202], self.log
        return json.loads(self.posts[0]["body"])


class FakeAccount:
    def __init__(self, node, project):
        self._node = node
        self._project = replace(project, local=False)

    def call(self, method, *arguments):
        print(json.dumps([method, *arguments]), file=self._node.stdin, flush=True)
        return json.loads(self._node.stdout.readline())

    def set(self, **settings):
        """The fields of Account in netsuite/account.js."""
        self.call("configure", settings)

    def set_clock(self, *, minutes_ago):
        """The receiver keeps real time, so a story that takes long begins in the past."""
        self.set(millisecondsAhead=-minutes_ago * 60_000)

    def deploy(self, tables, port=None):
        folder = self._project.folder / "sdf"
        self._project.configure(tables)
        url = ["--url", f"http://127.0.0.1:{port}"] if port else []
        result = self._project.cli("suitescript", str(folder), *url)
        assert result.exit_code == 0, result.output
        self.call("deploy", _read_project(folder / "src"))

    def save(self, kind, record_id=None, *, record="salesorder", context="USERINTERFACE", lines=(), **values):
        """No save may show an error to its user, or put the record's text in the log."""
        save = {"type": kind, "recordType": record, "id": record_id, "context": context}
        execution = Execution(**self.call("save", save | {"values": values, "lines": lines}))
        assert execution.error is None
        assert "confidential" not in str(execution.log)
        return execution

    def run_sender(self, *, error=None):
        execution = Execution(**self.call("runSchedule"))
        assert execution.error == error
        return execution

    def post(self, body, script="customscript_nsexport_search", deploy="customdeploy_nsexport_search"):
        """The RESTlet's reply. No call may pass a limit of NetSuite's, or throw."""
        outcome = self.call("callRestlet", script, deploy, body)
        assert outcome["error"] is None
        return outcome["reply"]

    def values(self, record_id):
        return self.call("find", "salesorder", record_id)["values"]

    def outbox(self):
        entries = self.call("all", OUTBOX)
        return [{name.removeprefix(_FIELD_PREFIX): value for name, value in e["values"].items()} for e in entries]

    def write_to_outbox(self, entry):
        self.call("insert", OUTBOX, {_FIELD_PREFIX + name: value for name, value in entry.items()})


@contextmanager
def fake_account(project, first_id):
    command = ["node", str(Path(__file__).parent / "netsuite" / "main.js")]
    # East of Greenwich, a date that is read as UTC falls on the day before.
    env = os.environ | {"TZ": "Asia/Tokyo"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=env) as node:
        try:
            account = FakeAccount(node, project)
            account.set(secrets=SECRETS, nextId=first_id)
            yield account
        finally:
            node.kill()


def _read_project(source):
    scripts, record_types, body_fields = {}, {}, {}
    for path in (source / "Objects").glob("*.xml"):
        root = parse(path).getroot()
        if file := root.findtext("scriptfile"):
            scripts[root.get("scriptid")] = {
                "kind": root.tag,
                "file": str(source / "FileCabinet" / file.strip("[/]")),
                "deployments": {
                    deployment.get("scriptid"): {child.tag: child.text for child in deployment}
                    for deployment in root.iter("scriptdeployment")
                },
            }
        elif root.tag == "customrecordtype":
            record_types[root.get("scriptid")] = {"fields": _field_types(root.iter("customrecordcustomfield"))}
        elif root.tag == "transactionbodycustomfield":
            body_fields |= _field_types([root])
    return {"scripts": scripts, "recordTypes": record_types, "bodyFields": body_fields}


def _field_types(fields):
    return {field.get("scriptid"): field.findtext("fieldtype").lower() for field in fields}
