import logging
from collections.abc import Callable
from datetime import datetime

from nsexport.config import Export
from nsexport.engine import runs
from nsexport.engine.account import check_account
from nsexport.engine.deployed import note_credentials_missing
from nsexport.engine.logins import LoginsPausedError, check_login, pause_in_force
from nsexport.engine.runtime import Runtime
from nsexport.engine.state import Run
from nsexport.model.errors import NoCredentialsError, SecretDeniedError
from nsexport.operations.check_config import check_feed

logger = logging.getLogger(__name__)


def start_by_hand(runtime: Runtime, name: str) -> Run:
    run = runs.start(runtime, _ready_export(runtime, name, _check_login_by_hand))
    assert run is not None, "only a trigger can be a repeat"
    return run


def retry_run(runtime: Runtime, name: str) -> Run:
    if name in runtime.config.listeners:
        return runs.retry(runtime, runtime.config.listener(name))
    return runs.retry(runtime, _ready_export(runtime, name, _check_login_by_hand))


def start_on_trigger(runtime: Runtime, name: str, due_at: datetime) -> None:
    """A trigger that has to wait for a person is skipped: the next one covers the same changes."""
    if name not in runtime.config.exports:
        logger.warning("Skipped a trigger for an export that is no longer configured", extra={"export": name})
        return
    try:
        run = runs.start(runtime, _ready_export(runtime, name, check_login), due_at=due_at)
    except (NoCredentialsError, LoginsPausedError, runs.WaitingForRetryError) as error:
        if isinstance(error, NoCredentialsError):
            note_credentials_missing(runtime)
        logger.info("Skipped a trigger", extra={"export": name, "cause": type(error).__name__})
    else:
        logger.info("Handled a trigger", extra={"export": name, "run": run.id if run else None})


def _check_login_by_hand(runtime: Runtime) -> None:
    try:
        check_login(runtime)
    except SecretDeniedError:
        # A worker checks the credentials again before it calls NetSuite.
        if pause := pause_in_force(runtime):
            raise LoginsPausedError(pause) from None


def _ready_export(runtime: Runtime, name: str, check_credentials: Callable[[Runtime], object]) -> Export:
    export = runtime.config.export(name)
    check_feed(runtime.config, export)
    # A loader may never call NetSuite.
    if not export.loader:
        check_credentials(runtime)
    check_account(runtime, bind=True)
    return export
