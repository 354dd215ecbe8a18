from aws_cdk import Duration, Stack
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from aws_cdk.aws_cloudwatch import TreatMissingData
from constructs import Construct

from nsexport.config import Config
from nsexport_cdk.metrics import ListenerMetrics, Metrics, VerifyMetrics
from nsexport_cdk.policies import allow

# The sweep's alerts tell of these, with names and causes. The alarms remain for the dashboard and for a team's own use.
_TOLD_BY_THE_SWEEP = ("failed-run", "refused-login", "overdue", "silent-listener", "failed-verification")


class Alarms(Construct):
    """Holds what needs a person, and the topic that tells them. No alarm is per export, as each is billed."""

    def __init__(self, scope: Construct, id: str, *, config: Config, metrics: Metrics) -> None:
        super().__init__(scope, id)
        self._stack_name = config.stack_name
        self.topic = self._topic(config.aws.alert_emails)
        status = f"`nsexport status --env {config.environment}`" if config.environment else "`nsexport status`"
        self.all = [
            self._alarm(
                "failed-run",
                f"A run failed, or left problems. {status} gives the cause.",
                metrics.failed_exports,
            ),
            self._alarm(
                "dead-letter",
                "A message could not be handled. The load function's log gives the cause. Then purge the dead letters.",
                metrics.dead_letters,
            ),
            self._alarm(
                "refused-login",
                f"NetSuite refused the credentials, and all exports are paused. {status} gives the cause.",
                metrics.logins_paused,
            ),
            self._alarm(
                "overdue",
                f"An export is overdue, or nothing runs at all. {status} shows the last success of each.",
                metrics.overdue_exports,
                # The sweep reports even a zero, so silence means that it does not run.
                missing=TreatMissingData.BREACHING,
                breaches=2,
                periods=2,
            ),
            self._alarm(
                "sweep-stopped",
                "The sweep reports nothing, so no alert is sent. Check its schedule and the sweep function's log.",
                metrics.overdue_exports.with_(statistic="SampleCount"),
                comparison=cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
                missing=TreatMissingData.BREACHING,
                breaches=2,
                periods=2,
            ),
            self._errors_alarm("schedule", metrics.schedule_errors),
            self._errors_alarm("sweep", metrics.sweep_errors),
        ]
        if metrics.listeners:
            self.all += self._listener_alarms(metrics.listeners, status)
        if metrics.verify:
            self.all += self._verify_alarms(metrics.verify)
        if metrics.merge:
            cause = (
                "A message could not be handled. The merge function's log gives the cause. Then purge the dead letters."
            )
            self.all.append(self._alarm("merge-dead-letter", cause, metrics.merge.dead_letters))
        if metrics.stale_tables:
            cause = "A Glue table is out of step with its files. The sweep function's log gives the cause."
            self.all.append(self._alarm("stale-glue-table", cause, metrics.stale_tables))

    def grant_publish(self, function: lambda_.Function) -> None:
        allow(function, ["sns:Publish"], [self.topic.topic_arn])
        function.add_environment("NSEXPORT_ALERT_TOPIC", self.topic.topic_arn)

    def _verify_alarms(self, metrics: VerifyMetrics) -> list[cloudwatch.Alarm]:
        return [
            self._alarm(
                "failed-verification",
                "An export differs from NetSuite, or could not be compared. The sweep function's log names it, and "
                "`nsexport verify` lists the differences.",
                metrics.failed,
            ),
            # It gets one try, so one error counts.
            self._alarm(
                "verify-errors",
                "The verify function failed, or ran out of time. Its log gives the cause.",
                metrics.errors,
                missing=TreatMissingData.NOT_BREACHING,
            ),
        ]

    def _listener_alarms(self, metrics: ListenerMetrics, status: str) -> list[cloudwatch.Alarm]:
        return [
            self._alarm(
                "silent-listener",
                f"A listener has heard nothing for longer than its expect_every. {status} names it.",
                metrics.silent_listeners,
            ),
            self._alarm(
                "deliver-dead-letter",
                "A message could not be handled. The deliver function's log gives the cause. "
                "Then purge the dead letters.",
                metrics.dead_letters,
            ),
            self._alarm(
                "webhook-errors",
                "Posts keep failing, and saves wait in NetSuite's outbox. The API's and the webhook function's logs "
                "give the cause.",
                # Unlike the function's errors, this has the calls that Lambda throttled.
                metrics.failed_posts,
                missing=TreatMissingData.NOT_BREACHING,
                # After a failure NetSuite holds its posts back for minutes, so an outage shows as few of them.
                breaches=3,
                periods=12,
            ),
            self._alarm(
                "refused-webhooks",
                "Posts keep being refused, as for a wrong secret, and saves wait in NetSuite's outbox. The webhook "
                "function's log gives the cause.",
                metrics.refused_posts.with_(period=Duration.hours(1)),
                missing=TreatMissingData.NOT_BREACHING,
                # Anyone can cause one refusal. NetSuite posts a refused message again at least every 75 minutes.
                breaches=3,
                periods=4,
            ),
        ]

    def _errors_alarm(self, function: str, errors: cloudwatch.Metric) -> cloudwatch.Alarm:
        return self._alarm(
            f"{function}-errors",
            f"The {function} function keeps failing. Its log gives the cause.",
            errors.with_(period=Duration.minutes(1)),
            missing=TreatMissingData.NOT_BREACHING,
            # Lambda tries an event three times, minutes apart, and then drops it.
            breaches=3,
            periods=10,
        )

    def _topic(self, emails: tuple[str, ...]) -> sns.Topic:
        # The topic is not encrypted: CloudWatch cannot publish under SNS's own key, and no message holds record data.
        topic = sns.Topic(self, "Topic", enforce_ssl=True)
        # The policy that enforces TLS replaces the default one, which is what lets alarms publish.
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions={"StringEquals": {"aws:SourceAccount": Stack.of(self).account}},
            )
        )
        for email in {email.lower(): email for email in emails}.values():
            topic.add_subscription(subscriptions.EmailSubscription(email))
        return topic

    def _alarm(
        self,
        name: str,
        description: str,
        metric: cloudwatch.IMetric,
        *,
        # Without data an alarm keeps its state. The sweep-stopped alarm tells of a sweep that does not run.
        missing: TreatMissingData = TreatMissingData.IGNORE,
        comparison: cloudwatch.ComparisonOperator = cloudwatch.ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        breaches: int = 1,
        periods: int = 1,
    ) -> cloudwatch.Alarm:
        alarm = cloudwatch.Alarm(
            self,
            name,
            alarm_name=f"{self._stack_name}.{name}",
            alarm_description=description,
            metric=metric,
            threshold=1,
            comparison_operator=comparison,
            datapoints_to_alarm=breaches,
            evaluation_periods=periods,
            treat_missing_data=missing,
        )
        if name not in _TOLD_BY_THE_SWEEP:
            alarm.add_alarm_action(actions.SnsAction(self.topic))
            alarm.add_ok_action(actions.SnsAction(self.topic))
        return alarm
