from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from nsexport.model.errors import TransientError


class SnsTopic:
    def __init__(self, client: Any, arn: str) -> None:
        self._client, self._arn = client, arn

    def publish(self, subject: str, body: str) -> None:
        try:
            self._client.publish(TopicArn=self._arn, Subject=subject, Message=body)
        except (ClientError, BotoCoreError) as error:
            raise TransientError(
                f"An alert could not be sent to {self._arn}, and is kept: {error}\n"
                "If this lasts, check that the topic exists and allows sns:Publish from the sweep function."
            ) from error

    def subscriptions(self) -> list[bool]:
        """Tells of each whether it is confirmed. Of any other, SNS gives a word in place of the ARN."""
        pages = self._client.get_paginator("list_subscriptions_by_topic").paginate(TopicArn=self._arn)
        return [one["SubscriptionArn"].startswith("arn:") for page in pages for one in page["Subscriptions"]]
