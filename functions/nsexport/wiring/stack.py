"""A deployed stack, as the command line sees it. The Lambdas do the work."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from nsexport.backends.aws.clients import client
from nsexport.backends.aws.dead_letters import DeadLetters
from nsexport.backends.aws.failures import explained, unless_denied
from nsexport.backends.aws.process import Onlooker
from nsexport.backends.aws.secret import StoredSecret
from nsexport.backends.aws.stack import Stack
from nsexport.backends.aws.topic import SnsTopic
from nsexport.backends.aws.webhook_secret import read_signing_keys
from nsexport.config import Config
from nsexport.config.feeds import feed_named
from nsexport.model.errors import UsageError
from nsexport.model.events import Event
from nsexport.model.signing_keys import SigningKeys
from nsexport.operations.compare_deployed import check_deployed
from nsexport.wiring.aws import Resources, connect
from nsexport.wiring.sealed_inboxes import TableWithSealedInboxes

_NO_LISTENER = "Add a [listeners.NAME] table to the file, and run `cdk deploy`."


class StackDeployment:
    poll_seconds = 1.0
    works_unattended = True

    def __init__(self, config: Config, without_stack: str) -> None:
        self._stack = stack = Stack(client("cloudformation"), config.stack_name, without_stack)
        self.description = stack.description
        self._resources = Resources(
            table=stack.output("NsexportTable"),
            queue_url=stack.output("NsexportQueueUrl"),
            bucket=stack.output("NsexportBucket"),
            prefix=stack.outputs.get("NsexportPrefix", ""),
            secret=stack.output("NsexportSecret"),
            event_bus=stack.output("NsexportEventBus"),
            deliver_queue_url=stack.outputs.get("NsexportDeliverQueueUrl"),
            table_database=stack.outputs.get("NsexportTableDatabase"),
            merge_queue_url=stack.outputs.get("NsexportMergeQueueUrl"),
        )
        table = TableWithSealedInboxes(client("dynamodb"), self._resources.table)
        backends = replace(connect(config, self._resources), table=table)
        self.connection = backends.connection
        self._queues = {"": backends.queue, "Deliver": backends.deliver_queue, "Merge": backends.merge_queue}
        self.runtime = backends.runtime(Onlooker(backends.surroundings.clock))

    def look_again(self) -> None:
        self._stack = Stack(client("cloudformation"), self.runtime.config.stack_name, "")

    def check_can_run(self, *exports: str) -> None:
        for export in exports:
            feed_named(self.runtime.config, export)
        self._stack.check_at_rest()
        check_deployed(self.runtime, self._stack.output("NsexportSettings"), exports)

    def sent_events(self, export: str) -> Iterator[Event]:
        raise UsageError(
            f"A sync's events need --local. A stack sends them to the bus {self._resources.event_bus}, which keeps "
            "none. To see them, add a rule whose target is a log group."
        )

    def count_dead_letters(self) -> int:
        return sum(self._readable_dead_letters().values())

    def take_dead_letters(self, is_wanted: Callable[[str], bool], *, send_again: bool) -> int:
        waiting = [letters for letters, count in self._readable_dead_letters().items() if count]
        taken = 0
        for letters in waiting:
            with unless_denied():
                taken += letters.take(is_wanted, send_again=send_again)
        return taken

    def _readable_dead_letters(self) -> dict[DeadLetters, int]:
        """A message only names a job, so whoever may not read these queues can still retry a run."""
        counts = {}
        for prefix, source in self._queues.items():
            if source and (url := self._stack.outputs.get(f"Nsexport{prefix}DeadLetterQueueUrl")):
                letters = DeadLetters(client("sqs"), url, source)
                with unless_denied():
                    counts[letters] = letters.count()
        return counts

    def working_on(self, *exports: str) -> AbstractContextManager[Callable[[], None]]:
        return nullcontext(lambda: None)

    def stored_credentials(self) -> str:
        return StoredSecret(client("secretsmanager"), self._resources.secret).read()

    def store_credentials(self, text: str) -> None:
        StoredSecret(client("secretsmanager"), self._resources.secret).write(text)

    def alert_subscriptions(self) -> list[bool] | None:
        if (arn := self._stack.outputs.get("NsexportAlertTopic")) is None:
            return None
        with explained():
            return SnsTopic(client("sns"), arn).subscriptions()

    def webhook_url(self) -> str:
        return self._stack.output("NsexportWebhookUrl", _NO_LISTENER)

    def signing_keys(self) -> SigningKeys:
        return read_signing_keys(client("secretsmanager"), self._stack.output("NsexportWebhookSecret", _NO_LISTENER))

    def store_signing_keys(self, keys: SigningKeys) -> None:
        secret_id = self._stack.output("NsexportWebhookSecret", _NO_LISTENER)
        StoredSecret(client("secretsmanager"), secret_id).write(keys.model_dump_json())


@contextmanager
def open_stack(config: Config, without_stack: str) -> Iterator[StackDeployment]:
    with explained(without_stack):
        yield StackDeployment(config, without_stack)
