from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from nsexport.handlers.log import logger
from nsexport.model.stored import Stored
from nsexport.operations.verify.scheduled import verify_on_trigger
from nsexport.wiring.aws import on_lambda


class Trigger(Stored):
    export: str


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    trigger = Trigger.model_validate(event)
    try:
        verify_on_trigger(on_lambda(context), trigger.export)
    except Exception as error:
        # Lambda logs the exception itself, without the export.
        logger.error("A comparison failed", export=trigger.export, cause=type(error).__name__)
        raise
