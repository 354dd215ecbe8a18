from pathlib import Path
from types import EllipsisType

from aws_cdk import CfnOutput, Stack, Tags
from constructs import Construct

from nsexport.config import Config, load_config
from nsexport.model.clock import SystemClock
from nsexport.model.errors import UsageError
from nsexport.operations.check_config import check_config
from nsexport.operations.deployed import all_settings_of
from nsexport_cdk.access import Access
from nsexport_cdk.alarms import Alarms
from nsexport_cdk.bundle import lambda_code
from nsexport_cdk.bundle_contents import BundleContents
from nsexport_cdk.catalog import grant_keep_tables
from nsexport_cdk.console import Console
from nsexport_cdk.context import chosen_environment
from nsexport_cdk.credentials import Credentials, grant_read_secrets
from nsexport_cdk.dashboard import Dashboard
from nsexport_cdk.encryption import Encryption
from nsexport_cdk.event_bus import event_bus, grant_send_events
from nsexport_cdk.files import Files
from nsexport_cdk.functions import LOAD_SECONDS, Functions
from nsexport_cdk.guards import bind_to_account, require_one_region
from nsexport_cdk.listening import Listening
from nsexport_cdk.merging import Merging, check_can_merge
from nsexport_cdk.metrics import Metrics
from nsexport_cdk.posting import grant_post
from nsexport_cdk.schedules import Schedules, check_room_for_schedules
from nsexport_cdk.signing_secret import SigningSecret
from nsexport_cdk.state import State
from nsexport_cdk.user_files import user_files
from nsexport_cdk.verifying import check_can_verify, verify_function
from nsexport_cdk.work_queue import WorkQueue


class NsExport(Construct):
    """Holds everything that one environment of the file needs. A wrong file raises `UsageError`.

    Without `environment`, it is the one that `-c env=NAME` names. None is the file's base, whatever that says.
    `config`, `bucket`, `event_bus` and `alert_topic` are there for the rest of your app.
    """

    def __init__(
        self, scope: Construct, id: str, *, config_file: Path | str, environment: str | EllipsisType | None = ...
    ) -> None:
        config = load_config(Path(config_file), chosen_environment(scope, environment))
        check_config(config, SystemClock().now())
        user = user_files(config)
        check_room_for_schedules(config)
        check_can_verify(config)
        check_can_merge(config)
        _check_stack(Stack.of(scope), config)
        super().__init__(scope, id)
        bind_to_account(self, config)
        require_one_region(self, config)

        encryption = Encryption(self, "Encryption", key_id=config.aws.kms_key)
        state = State(self, "State", encryption=encryption)
        files = Files(self, "Files", bucket_name=config.aws.bucket, prefix=config.aws.prefix, encryption=encryption)
        credentials = Credentials(self, "Credentials", secret_id=config.aws.secret, encryption=encryption)
        signing_secret = SigningSecret(self, "Signing", encryption=encryption)
        work = WorkQueue(self, "Work", worker_seconds=LOAD_SECONDS)
        bus = event_bus(self, config)
        # The CLI finds these as outputs, and the handlers as variables.
        resources = {
            "Table": state.table.table_name,
            "QueueUrl": work.queue.queue_url,
            "Bucket": files.bucket.bucket_name,
            "Prefix": config.aws.prefix,
            "Secret": credentials.secret_id,
            "EventBus": config.aws.event_bus or bus.event_bus_name,
        }
        contents = BundleContents(Path(config_file), config.aws.python, config.aws.architecture, user=user)
        with lambda_code(contents) as code:
            functions = Functions(self, "Functions", config=config, code=code, resources=resources)

        for function in (functions.schedule, functions.load, functions.sweep):
            state.grant_read_and_put(function)
            work.grant_send(function)
        credentials.grant_read(functions.schedule)
        credentials.grant_read(functions.load)
        named_secrets = {secret_id for export in config.exports.values() for secret_id in export.secrets.values()}
        grant_read_secrets(functions.load, sorted(named_secrets), encryption)
        files.grant_publish(functions.load)
        # A full load repeats the published version of a row that it rejects.
        files.grant_read(functions.load)
        # Once the last listener is removed, its unfinished run goes on in the work queue.
        files.grant_clear_inbox(functions.load)
        state.grant_clear_inbox(functions.load)
        files.grant_tidy(functions.sweep)
        state.grant_delete(functions.sweep)
        grant_send_events(bus, functions.load)
        # It tells of a run whose worker died before it could, and keeps the notice if the bus refuses it.
        grant_send_events(bus, functions.sweep)
        files.grant_store_problems(functions.sweep)
        grant_post(functions.load, config.exports.values(), state, files, encryption)
        work.feed(functions.load, at_once=config.workers_at_once)

        listening = None
        if config.listeners:
            listening = Listening(
                self,
                "Listening",
                config=config,
                functions=functions,
                secret=signing_secret,
                state=state,
                files=files,
                bus=bus,
            )
            self._output(**listening.outputs)
            grant_post(listening.deliver, config.listeners.values(), state, files, encryption)

        _grant_glue(config, functions, listening)
        is_verified = any(export.verify_schedule for export in config.exports.values())
        verify = verify_function(functions, state, files, credentials, work) if is_verified else None

        merging = None
        if config.has_tables:
            merging = Merging(
                self,
                "Merging",
                config=config,
                config_file=Path(config_file),
                functions=functions,
                state=state,
                files=files,
                work=work,
                listening=listening,
                verify=verify,
            )
            self._output(**merging.outputs)

        Schedules(self, "Schedules", config=config, functions=functions, verify=verify)
        metrics = Metrics(config, functions, work, listening, verify, merging)
        alarms = Alarms(self, "Alarms", config=config, metrics=metrics)
        alarms.grant_publish(functions.sweep)
        Dashboard(self, "Dashboard", stack_name=config.stack_name, metrics=metrics, alarms=alarms.all)

        queues = [child for child in self.node.find_all() if isinstance(child, WorkQueue)]
        if config.console:
            console = Console(
                self,
                "Console",
                config=config,
                contents=contents,
                functions=functions,
                encryption=encryption,
                state=state,
                files=files,
                credentials=credentials,
                bus=bus,
                queues=queues,
                database=merging.database if merging else None,
            )
            # A preview runs the loader.
            grant_read_secrets(console.function, sorted(named_secrets), encryption)
            self._output(**console.outputs)

        access = Access(
            self,
            "Access",
            state=state,
            files=files,
            credentials=credentials,
            bus=bus,
            alert_topic=alarms.topic,
            queues=queues,
            database=merging.database if merging else None,
        )
        self._output(**access.outputs)

        self.config = config
        self.bucket = files.bucket
        self.event_bus = bus
        self.alert_topic = alarms.topic
        self._output(
            **resources,
            AlertTopic=alarms.topic.topic_arn,
            Settings=all_settings_of(config),
            DeadLetterQueueUrl=work.dead_letters.queue_url,
        )
        for name, value in config.aws.tags.items():
            Tags.of(self).add(name, value)

    def _output(self, **values: str) -> None:
        for name, value in values.items():
            # CloudFormation refuses an empty output.
            if value:
                CfnOutput(self, f"{name}Output", key=f"Nsexport{name}", value=value)


def _grant_glue(config: Config, functions: Functions, listening: Listening | None) -> None:
    if database := config.aws.glue_database:
        exports = [name for name, export in config.exports.items() if "files" in export.to]
        listeners = [name for name, listener in config.listeners.items() if "files" in listener.to]
        # The last run under an earlier name may still be delivering.
        exports += [name for one in config.exports.values() if "files" in one.to for name in one.renamed_from]
        listeners += [name for one in config.listeners.values() if "files" in one.to for name in one.renamed_from]
        # It may still hold a job of a listener that was removed and has returned.
        grant_keep_tables(functions.load, database, exports + listeners)
        # It makes up for the calls that failed.
        grant_keep_tables(functions.sweep, database, exports + listeners)
        if listening:
            grant_keep_tables(listening.deliver, database, listeners)


def _check_stack(stack: Stack, config: Config) -> None:
    """The stack's name is what keeps deployments apart: in the CLI, in metrics, and in every resource with a name."""
    if stack.nested:
        raise UsageError("NsExport is in a nested stack, which the CLI cannot find. Put it in a top-level stack.")
    if any(isinstance(child, NsExport) for child in stack.node.find_all()):
        raise UsageError(f"The stack {stack.stack_name} already holds an NsExport. Give each one a stack of its own.")
    if stack.stack_name != config.stack_name:
        table = f"environments.{config.environment}.aws" if config.environment else "aws"
        raise UsageError(
            f"NsExport is in the stack {stack.stack_name}, but the CLI would look for {config.stack_name}. "
            f'Write stack_name = "{stack.stack_name}" under [{table}].'
        )
