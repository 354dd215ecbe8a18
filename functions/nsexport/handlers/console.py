import os
from functools import cache
from typing import Any

from apig_wsgi import make_lambda_handler
from aws_lambda_powertools.utilities.typing import LambdaContext
from flask import Flask, request

from nsexport.backends.aws.failures import explained
from nsexport.console.app import create_app
from nsexport.console.sign_in import SignIn
from nsexport.console.site import Site
from nsexport.handlers.log import logger
from nsexport.handlers.observability import counting_runs
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring import aws


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return make_lambda_handler(lambda_app())(event, context)


@cache
def lambda_app() -> Flask:
    backends = aws.lambda_backends()
    config = backends.config
    assert config.console is not None, "only a file with [console] has this function"

    def read_secret(variable: str) -> str:
        return aws.lambda_backends().read_loader_secret(variable, os.environ[variable])

    def new_runtime() -> Runtime:
        return counting_runs(aws.on_lambda(request.environ["apig_wsgi.context"]))

    door = SignIn(
        config.console,
        session_key=read_secret("NSEXPORT_CONSOLE_SESSION_KEY"),
        read_client_secret=lambda: read_secret("NSEXPORT_CONSOLE_SECRET"),
        clock=backends.surroundings.clock,
    )
    return create_app(Site(config, f"stack {config.stack_name}", new_runtime, explained=explained), door)
