"""Runs in .venv-ministack: ministack, changed where the stack depends on something that AWS does differently."""

import tempfile
import threading
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from ministack import app
from ministack.core import iam_actions
from ministack.services import eventbridge, scheduler
from ministack.services.cloudformation import provisioners


def around(module, name):
    """The decorated function takes the place of the module's, which becomes its first argument."""
    original = getattr(module, name)
    return lambda function: setattr(module, name, lambda *given, **named: function(original, *given, **named))


@around(iam_actions, "extract_iam_action")
def judge_a_batch_as_a_send(action_of, *request):
    """IAM has no action sqs:SendMessageBatch. AWS judges that call by sqs:SendMessage."""
    action = action_of(*request)
    return "sqs:SendMessage" if action == "sqs:SendMessageBatch" else action


@around(iam_actions, "extract_resource_arn")
def judge_a_database_as_one(resource_of, service, method, path, headers, body, *rest):
    """ministack takes the name in a GetDatabase for a table's."""
    resource = resource_of(service, method, path, headers, body, *rest)
    return (
        resource.replace(":table/", ":database/") if headers.get("x-amz-target") == "AWSGlue.GetDatabase" else resource
    )


@around(eventbridge, "_invoke_target")
def fill_in_the_scheduled_time(invoke, target, event, *rest, **named):
    if event.get("Source") == "aws.scheduler" and target.get("Input"):
        due = datetime.fromtimestamp(event["Time"], UTC).strftime("%Y-%m-%dT%H:%M:00Z")
        target = target | {"Input": target["Input"].replace("<aws.scheduler.scheduled-time>", due)}
    invoke(target, event, *rest, **named)


unpacked, unpacking = {}, threading.Lock()


@around(zipfile.ZipFile, "extractall")
def unpack_each_bundle_once(extract, bundle, folder):
    """ministack unpacks thousands of files for each cold start. No function writes to its code, so they can share."""
    contents = tuple((file.filename, file.CRC) for file in bundle.infolist())
    with unpacking:
        if contents not in unpacked:
            extract(bundle, shared := tempfile.mkdtemp(prefix="bundle-"))
            unpacked[contents] = shared
    Path(folder).rmdir()
    Path(folder).symlink_to(unpacked[contents])


def identify_secrets_by_arn():
    """On AWS a secret's Ref is its ARN, and policies rely on that. ministack gives its name."""
    by_name = provisioners._RESOURCE_HANDLERS["AWS::SecretsManager::Secret"]
    names = {}

    def with_arn(name, attributes):
        names[attributes["Arn"]] = name
        return attributes["Arn"], attributes

    provisioners._RESOURCE_HANDLERS["AWS::SecretsManager::Secret"] = by_name | {
        "create": lambda *given: with_arn(*by_name["create"](*given)),
        "update": lambda arn, *rest, **named: with_arn(*by_name["update"](names[arn], *rest, **named)),
        "delete": lambda arn, *rest: by_name["delete"](names[arn], *rest),
    }


identify_secrets_by_arn()
scheduler._SCHEDULE_TICK_INTERVAL = 1
# With TLS on, it would also take port 443.
app._port_is_bindable = lambda host, port: False
app.main()
