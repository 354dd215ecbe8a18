import json

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_scheduler as scheduler
from constructs import Construct

from nsexport.config import Config, Export, Sync
from nsexport.model.errors import UsageError
from nsexport_cdk.functions import Functions

# Of a stack's 500 resources, the rest are for nsexport's other parts and for a team's own.
MOST_SCHEDULES = 400
# No export's name has a dot.
_SWEEP = "nsexport.sweep"


def check_room_for_schedules(config: Config) -> None:
    count = len(_scheduled(config)) + sum(bool(export.verify_schedule) for export in config.exports.values())
    if count > MOST_SCHEDULES:
        raise UsageError(
            f"exports: {count} have a schedule, and a CloudFormation stack has room for {MOST_SCHEDULES}. "
            "Put records in a sync, which has one schedule for all, or move some to a second file, with its own "
            "`[aws] stack_name` and its share of `concurrency`. Each `verify_schedule` counts too."
        )


def _scheduled(config: Config) -> list[Export | Sync]:
    """A sync's exports carry its schedule, and its one trigger starts them all."""
    own = [export for export in config.exports.values() if export.schedule and not export.sync]
    return [*own, *(sync for sync in config.syncs.values() if sync.schedule)]


class Schedules(Construct):
    """Holds the schedules of exports, syncs and the sweep. A name need be unique only within the stack's group."""

    def __init__(
        self, scope: Construct, id: str, *, config: Config, functions: Functions, verify: lambda_.Function | None
    ) -> None:
        super().__init__(scope, id)
        group = scheduler.CfnScheduleGroup(self, "Group", name=config.stack_name)
        this_account = {"StringEquals": {"aws:SourceAccount": Stack.of(self).account}}
        invoke = iam.PolicyStatement(
            actions=["lambda:InvokeFunction"],
            resources=[function.function_arn for function in (functions.schedule, functions.sweep, verify) if function],
        )
        role = iam.Role(
            self,
            "Role",
            assumed_by=iam.ServicePrincipal("scheduler.amazonaws.com", conditions=this_account),
            inline_policies={"Invoke": iam.PolicyDocument(statements=[invoke])},
        )

        def add(name: str, expression: str, timezone: str, function_arn: str, event: dict[str, str]) -> None:
            schedule = scheduler.CfnSchedule(
                self,
                f"For-{name}",
                name=name,
                group_name=group.ref,
                schedule_expression=expression,
                schedule_expression_timezone=timezone,
                flexible_time_window=scheduler.CfnSchedule.FlexibleTimeWindowProperty(mode="OFF"),
                target=scheduler.CfnSchedule.TargetProperty(
                    arn=function_arn, role_arn=role.role_arn, input=json.dumps(event)
                ),
            )
            # A new rate fires at once, and by then the workers must have the file that names its export.
            schedule.node.add_dependency(functions.load)

        add(_SWEEP, "rate(1 minute)", "UTC", functions.sweep.function_arn, {})
        for one in _scheduled(config):
            assert one.schedule
            trigger = {"export": one.name, "scheduled_time": "<aws.scheduler.scheduled-time>"}
            add(one.name, one.schedule, one.timezone, functions.schedule.function_arn, trigger)
        for export in config.exports.values():
            if verify and export.verify_schedule:
                name, trigger = f"{export.name}.verify", {"export": export.name}
                add(name, export.verify_schedule, export.timezone, verify.function_arn, trigger)
