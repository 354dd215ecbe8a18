from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from nsexport.model.ports import Queue

if TYPE_CHECKING:
    from mypy_boto3_sqs import SQSClient

# Long enough that one pass meets no message twice.
_HIDDEN_SECONDS = 60


class DeadLetters:
    def __init__(self, client: SQSClient, url: str, source: Queue) -> None:
        self._client, self._url, self._source = client, url, source

    def count(self) -> int:
        reply = self._client.get_queue_attributes(QueueUrl=self._url, AttributeNames=["ApproximateNumberOfMessages"])
        return int(reply["Attributes"]["ApproximateNumberOfMessages"])

    def take(self, is_wanted: Callable[[str], bool], *, send_again: bool) -> int:
        """SQS's own redrive cannot pick among messages."""
        taken, others = 0, []
        try:
            while messages := self._client.receive_message(
                QueueUrl=self._url, MaxNumberOfMessages=10, VisibilityTimeout=_HIDDEN_SECONDS, WaitTimeSeconds=1
            ).get("Messages"):
                for message in messages:
                    if not is_wanted(message["Body"]):
                        others.append(message["ReceiptHandle"])
                        continue
                    if send_again:
                        self._source.send([message["Body"]])
                    self._client.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
                    taken += 1
        finally:
            for receipt in others:
                self._client.change_message_visibility(QueueUrl=self._url, ReceiptHandle=receipt, VisibilityTimeout=0)
        return taken
