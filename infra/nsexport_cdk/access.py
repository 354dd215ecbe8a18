from collections.abc import Sequence

from aws_cdk import Aws
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from constructs import Construct

from nsexport_cdk.credentials import Credentials
from nsexport_cdk.event_bus import grant_send_events
from nsexport_cdk.files import Files
from nsexport_cdk.policies import allow
from nsexport_cdk.state import State
from nsexport_cdk.table_database import TableDatabase
from nsexport_cdk.work_queue import WorkQueue

# These are what `status` and `errors` read. A partition that holds records, or a loader's log or cursor, stays out.
_OF_HEALTH = (
    *("deployment", "exports", "listeners", "settled", "syncs", "targets", "verdicts"),
    *("outbox/*", "problems/*", "published/*", "runs/*"),
)
_OF_SAVES = ("inbox/*",)
_TAKE_DEAD_LETTERS = ("sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility")


class Access(Construct):
    """Holds the policies for people who use the command line. The stack attaches them to no one."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        state: State,
        files: Files,
        credentials: Credentials,
        bus: events.IEventBus,
        alert_topic: sns.ITopic,
        queues: Sequence[WorkQueue],
        database: TableDatabase | None,
    ) -> None:
        super().__init__(scope, id)
        # A change to a description replaces the policy, which then is attached to no one.
        viewer = self._new_policy("Viewer", "Shows nsexport's health and errors.")
        operator = self._new_policy("Operator", "Operates nsexport, and reads its data and NetSuite credentials.")
        dead_letters = [queue.dead_letters.queue_arn for queue in queues]
        for policy in (viewer, operator):
            allow(policy, ["cloudformation:DescribeStacks"], [Aws.STACK_ID])
            allow(policy, ["sqs:GetQueueAttributes"], dead_letters)

        state.grant_read_only(viewer, partitions=_OF_HEALTH, keys_of=_OF_SAVES)

        state.grant_read_and_put(operator)
        files.grant_operate(operator)
        credentials.grant_read(operator)
        credentials.grant_replace(operator)
        grant_send_events(bus, operator)
        allow(operator, ["sns:ListSubscriptionsByTopic"], [alert_topic.topic_arn])
        allow(operator, _TAKE_DEAD_LETTERS, dead_letters)
        for queue in queues:
            queue.grant_send(operator)
        if database:
            database.grant_look_up(operator)

        self.outputs = {"ViewerPolicy": viewer.managed_policy_arn, "OperatorPolicy": operator.managed_policy_arn}

    def _new_policy(self, name: str, description: str) -> iam.ManagedPolicy:
        policy = iam.ManagedPolicy(self, name, description=description)
        resource = policy.node.default_child
        assert isinstance(resource, iam.CfnManagedPolicy)
        resource.override_logical_id(f"Nsexport{name}Access")
        return policy
