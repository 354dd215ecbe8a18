"""A stack on moto. Its Lambdas are the real handlers, which work whenever the command line sleeps."""

import shutil
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from botocore.client import BaseClient
from botocore.exceptions import ClientError

from nsexport.backends.aws.clients import client
from nsexport.config import load_config
from nsexport.handlers import load, merge, schedule, sweep
from nsexport.model.clock import SystemClock
from nsexport.operations.deployed import all_settings_of
from nsexport.wiring.aws import lambda_backends
from tests.support.cloud import lambda_context, sqs_event


class MotoStack:
    def __init__(self, project, aws, monkeypatch):
        self._project, self._aws = project, aws
        self._deployed_file = project.folder / "deployed.toml"
        self._ahead = timedelta(0)
        self._workers = {aws.queue_url: load}
        self.outputs = {
            "NsexportTable": aws.table,
            "NsexportQueueUrl": aws.queue_url,
            "NsexportBucket": aws.bucket,
            "NsexportPrefix": "team/",
            "NsexportSecret": "netsuite",
            "NsexportEventBus": aws.event_bus,
        }
        client("secretsmanager").create_secret(Name="netsuite", SecretString="{}")
        self.outputs_by_stack, self.status = {"nsexport": self.outputs}, "UPDATE_COMPLETE"
        # The error code with which AWS answers an operation.
        self.refusals = {}
        # Those given to PutEvents.
        self.entries = []
        self.is_at_work = False
        monkeypatch.setattr(BaseClient, "_make_api_call", self._answering(BaseClient._make_api_call))
        settings = vars(aws) | {"config_file": self._deployed_file, "secret": "netsuite", "prefix": "team/"}
        for name, value in settings.items():
            monkeypatch.setenv(f"NSEXPORT_{name.upper()}", str(value))
        monkeypatch.setattr(SystemClock, "now", lambda _: self.now())
        monkeypatch.setattr(SystemClock, "sleep", lambda _, seconds: self._work_for(seconds))
        project.sim.wall_clock = lambda: self.now().timestamp()

    def now(self):
        return datetime.now(UTC) + self._ahead

    def advance(self, time):
        self._ahead += time

    def deploy(self):
        shutil.copy(self._project.config_file, self._deployed_file)
        self.outputs["NsexportSettings"] = all_settings_of(load_config(self._deployed_file, None))
        lambda_backends.cache_clear()

    def add_tables(self, monkeypatch, database):
        client("glue").create_database(DatabaseInput={"Name": database})
        url = client("sqs").create_queue(QueueName="nsexport-merge")["QueueUrl"]
        self._workers[url] = merge
        self.outputs |= {"NsexportTableDatabase": database, "NsexportMergeQueueUrl": url}
        monkeypatch.setenv("NSEXPORT_TABLE_DATABASE", database)
        monkeypatch.setenv("NSEXPORT_MERGE_QUEUE_URL", url)

    def move_files(self, monkeypatch, prefix):
        self.outputs["NsexportPrefix"] = prefix
        monkeypatch.setenv("NSEXPORT_PREFIX", prefix)
        self.deploy()

    @property
    def secret(self):
        return client("secretsmanager").get_secret_value(SecretId="netsuite")["SecretString"]

    @secret.setter
    def secret(self, text):
        client("secretsmanager").put_secret_value(SecretId="netsuite", SecretString=text)

    def trigger(self, name):
        schedule.handler({"export": name, "scheduled_time": self.now().isoformat()}, lambda_context("schedule"))

    def sweep(self):
        sweep.handler({}, lambda_context("sweep"))

    def drain(self):
        sqs = client("sqs")
        while any(self._deliver(sqs, url, worker) for url, worker in self._workers.items()):
            pass

    def _deliver(self, sqs, url, worker):
        for message in (messages := sqs.receive_message(QueueUrl=url).get("Messages", [])):
            assert worker.handler(sqs_event(message["Body"]), lambda_context("work")) == {"batchItemFailures": []}
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return bool(messages)

    def _answering(self, ask_moto):
        """moto's CloudFormation needs many more packages. tests/deploy finds a stack that was really deployed."""

        def answer(service, operation, parameters):
            name, code = parameters.get("StackName"), self.refusals.get(operation)
            if name and name not in self.outputs_by_stack:
                code = "ValidationError"
            if code:
                raise ClientError({"Error": {"Code": code, "Message": "Refused"}}, operation)
            if operation == "DescribeStacks":
                outputs = [{"OutputKey": key, "OutputValue": text} for key, text in self.outputs_by_stack[name].items()]
                arn = f"arn:aws:cloudformation:{service.meta.region_name}:123456789012:stack/{name}/1"
                return {"Stacks": [{"StackId": arn, "StackStatus": self.status, "Outputs": outputs}]}
            if operation == "PutEvents":
                self.entries += parameters["Entries"]
            return ask_moto(service, operation, parameters)

        return answer

    def _work_for(self, seconds):
        self.advance(timedelta(seconds=seconds))
        # A handler sleeps too, to keep to a rate.
        if self.is_at_work:
            return
        # The handlers' metrics go to their own log, not to the command's output.
        with redirect_stdout(None), patch.object(self, "is_at_work", True):
            self.sweep()
            self.drain()
