"""What API Gateway and the webhook Lambda do, on this machine."""

import os
from contextlib import AbstractContextManager
from http import HTTPStatus

from werkzeug import Request, Response

from nsexport.cli.serving import serve
from nsexport.cli.terminal import tell
from nsexport.model.errors import TransientError, UsageError
from nsexport.model.webhooks import LARGEST_BODY
from nsexport.operations.accept_webhook import Answer, Receiver
from nsexport.pipeline.runtime import Runtime

_SECRET_VARIABLE = "NSEXPORT_WEBHOOK_SECRET"


def secret_from_environment() -> str:
    if not (secret := os.environ.get(_SECRET_VARIABLE, "").strip()):
        raise UsageError(f"{_SECRET_VARIABLE} is not set. Set it to the text with which the sender signs.")
    return secret


def serve_webhooks(runtime: Runtime, secret: str, port: int) -> AbstractContextManager[str]:
    """Yields the base URL."""
    receiver = Receiver(
        config=runtime.config,
        table=runtime.table,
        blobs=runtime.blobs,
        queue=runtime.urgent_queue,
        secrets=lambda recheck: [secret],
        clock=runtime.clock,
        new_id=runtime.new_id,
    )

    @Request.application
    def app(request: Request) -> Response:
        answer = _answer(receiver, request)
        if answer.status != HTTPStatus.ACCEPTED:
            tell(f"{answer.status.value} for {request.path[:80]!r}: {answer.message}", "yellow")
        return Response(answer.body, answer.status, mimetype="application/json")

    return serve(lambda host: app, port)


def _answer(receiver: Receiver, request: Request) -> Answer:
    folder, _, name = request.path.rpartition("/")
    if (request.method, folder) != ("POST", "/listeners"):
        return Answer(HTTPStatus.NOT_FOUND, "A webhook is POST /listeners/NAME.")
    body = request.stream.read(LARGEST_BODY + 1)
    try:
        return receiver.accept(name, dict(request.headers), body)
    except (OSError, TransientError) as error:
        cause = str(error).removesuffix(".")
        return Answer(HTTPStatus.SERVICE_UNAVAILABLE, f"The message could not be stored: {cause}. Send it again.")
