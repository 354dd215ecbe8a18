import json


class Subscriber:
    """A queue that is subscribed to the stack's topic, in place of a mailbox."""

    def __init__(self, deployment):
        self._sqs, topic = deployment.aws.client("sqs"), deployment.outputs["NsexportAlertTopic"]
        self._url = self._sqs.create_queue(QueueName="alerts")["QueueUrl"]
        attributes = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])["Attributes"]
        statement = {
            "Effect": "Allow",
            "Principal": {"Service": "sns.amazonaws.com"},
            "Action": "sqs:SendMessage",
            "Resource": attributes["QueueArn"],
            "Condition": {"ArnEquals": {"aws:SourceArn": topic}},
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        self._sqs.set_queue_attributes(QueueUrl=self._url, Attributes={"Policy": policy})
        deployment.aws.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=attributes["QueueArn"])

    def next_alert(self):
        """Passes over an alarm's message, which is JSON."""
        for message in self._sqs.receive_message(QueueUrl=self._url, VisibilityTimeout=3600).get("Messages", []):
            if not (envelope := json.loads(message["Body"]))["Message"].startswith("{"):
                return envelope
        return None
