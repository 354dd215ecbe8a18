from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import AwareDatetime

from nsexport.handlers.log import logger
from nsexport.handlers.observability import counting_runs
from nsexport.model.stored import Stored
from nsexport.operations.start_run import start_on_trigger
from nsexport.operations.sync_runs import start_sync_on_trigger
from nsexport.wiring.aws import on_lambda


class Trigger(Stored):
    # This names an export or a sync.
    export: str
    # This is the same for every delivery of one trigger, unlike its execution id.
    scheduled_time: AwareDatetime


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    trigger = Trigger.model_validate(event)
    try:
        runtime = counting_runs(on_lambda(context))
        if sync := runtime.config.syncs.get(trigger.export):
            start_sync_on_trigger(runtime, sync, trigger.scheduled_time)
        else:
            start_on_trigger(runtime, trigger.export, trigger.scheduled_time)
    except Exception as error:
        # Lambda logs the exception itself, without the export.
        logger.error("A trigger failed", export=trigger.export, cause=type(error).__name__)
        raise
