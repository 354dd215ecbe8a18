from collections.abc import Callable

from nsexport.model.errors import NsexportError
from nsexport.operations.doctor.report import Finding, failed, noted, passed, warned


def check_alerts(subscriptions: Callable[[], list[bool] | None]) -> Finding:
    """`subscriptions` tells of each whether it is confirmed, and gives None for a stack that names no topic."""
    try:
        confirmed = subscriptions()
    except NsexportError as error:
        remedy = "Ask for sns:ListSubscriptionsByTopic on the stack's topic, or look at it in the AWS console."
        return warned("subscribers_unknown", "Who gets the alerts could not be read.", remedy, error)
    if confirmed is None:
        return noted("no_alerts", "The stack is of a release that sends only alarms.", "Run `cdk deploy`.")
    confirm = 'Follow the link in the mail "AWS Notification - Subscription Confirmation".'
    if not confirmed:
        remedy = f"Put an address in `alert_emails` under [aws], and run `cdk deploy`. {confirm}"
        return failed("nobody_alerted", "The stack would tell nobody of a failure.", remedy)
    remedy = f"{confirm} If it is lost or has expired, request another for the topic in the SNS console."
    if not any(confirmed):
        return failed("nobody_alerted", "No subscription is confirmed, so the stack would tell nobody.", remedy)
    if not all(confirmed):
        return warned("unconfirmed", f"Only {sum(confirmed)} of {len(confirmed)} subscriptions get alerts.", remedy)
    return passed(f"Confirmed subscriptions: {len(confirmed)}.")
