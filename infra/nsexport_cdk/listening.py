from aws_cdk import aws_events as events
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from nsexport.config import Config
from nsexport_cdk.event_bus import grant_send_events
from nsexport_cdk.files import Files
from nsexport_cdk.functions import Functions
from nsexport_cdk.signing_secret import SigningSecret
from nsexport_cdk.state import State
from nsexport_cdk.webhook_api import WebhookApi
from nsexport_cdk.work_queue import WorkQueue

_DELIVER_SECONDS = 120
# A listener has one run at a time, and its other job messages return at once.
_SPARE_DELIVERERS = 2
_MOST_DELIVERERS = 20


class Listening(Construct):
    """Holds the way from NetSuite's post to a published event.

    It has a queue of its own, so that no export can delay it.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        config: Config,
        functions: Functions,
        secret: SigningSecret,
        state: State,
        files: Files,
        bus: events.IEventBus,
    ) -> None:
        super().__init__(scope, id)
        self.queue = WorkQueue(self, "Deliveries", worker_seconds=_DELIVER_SECONDS)
        # A person waits for this one, and Lambda gives processor time by memory.
        self.webhook = functions.add("webhook", "Checks and stores NetSuite's webhooks.", seconds=10, megabytes=1024)
        self.deliver = functions.add(
            "deliver",
            "Publishes what the listeners received.",
            seconds=_DELIVER_SECONDS,
            megabytes=1024,
            recursive_loop=lambda_.RecursiveLoop.ALLOW,
        )
        self.api = WebhookApi(self, "Api", stack_name=config.stack_name, webhook=self.webhook).api
        functions.tell_all("DeliverQueueUrl", self.queue.queue.queue_url)
        self.webhook.add_environment("NSEXPORT_WEBHOOK_SECRET_ID", secret.secret_id)

        secret.grant_read(self.webhook)
        state.grant_put(self.webhook)
        files.grant_add_to_inbox(self.webhook)
        state.grant_read_and_put(self.deliver)
        state.grant_clear_inbox(self.deliver)
        files.grant_clear_inbox(self.deliver)
        files.grant_publish(self.deliver)
        grant_send_events(bus, self.deliver)
        # A deploy can leave a listener's run to any function that carries on runs.
        for function in (self.webhook, self.deliver, functions.sweep, functions.load, functions.schedule):
            self.queue.grant_send(function)
        posting = sum(listener.http is not None for listener in config.listeners.values())
        self.queue.feed(
            self.deliver, at_once=min(len(config.listeners) + posting + _SPARE_DELIVERERS, _MOST_DELIVERERS)
        )

        self.outputs = {
            "WebhookUrl": self.api.api_endpoint,
            "WebhookSecret": secret.secret_id,
            "DeliverQueueUrl": self.queue.queue.queue_url,
            "DeliverDeadLetterQueueUrl": self.queue.dead_letters.queue_url,
        }
