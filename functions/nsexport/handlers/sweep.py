from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from nsexport.config.feeds import feeds_of
from nsexport.destinations.files.catalog import cataloguer_of
from nsexport.handlers.log import logger
from nsexport.handlers.observability import counting_runs, emit
from nsexport.operations.alerts.telling import send_alerts
from nsexport.operations.health import health
from nsexport.operations.sweep import sweep, tidy_destinations
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring.aws import on_lambda


@logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> None:
    runtime = counting_runs(on_lambda(context))
    try:
        sweep(runtime)
    except ExceptionGroup:
        _report(runtime)
        raise
    # After any other failure the state is unknown, and it is the lack of metrics that raises the alarm.
    _report(runtime)


def _report(runtime: Runtime) -> None:
    as_of = runtime.clock.now()
    found = health(runtime)
    for message, states in (("An export has failed", found.failed), ("An export is overdue", found.overdue)):
        for state in states:
            logger.warning(message, export=state.name, run=state.run and state.run.id)
    for name in found.silent:
        logger.warning("A listener is silent", listener=name)
    for name in found.unverified:
        logger.warning("An export failed its verification", export=name)
    # Each metric is billed, so a stack has none for what it does not use.
    optional = {"SilentListeners": len(found.silent)} if runtime.config.listeners else {}
    if any(export.verify_schedule for export in runtime.config.exports.values()):
        optional["FailedVerifications"] = len(found.unverified)
    emit(
        runtime,
        FailedExports=len(found.failed),
        OverdueExports=len(found.overdue),
        LoginsPaused=int(found.logins_paused),
        ActiveRuns=found.active_runs,
        **optional,
    )
    try:
        send_alerts(runtime, found, as_of)
    finally:
        _tidy(runtime)


def _tidy(runtime: Runtime) -> None:
    # Glue comes last, so that a Glue that hangs delays no other metric.
    if cataloguer := cataloguer_of(runtime):
        emit(runtime, StaleGlueTables=cataloguer.catch_up())
    tidy_destinations(runtime, feeds_of(runtime.config))
