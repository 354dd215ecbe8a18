import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from nsexport.cli.deployment import Deployment, introduce, open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local
from nsexport.cli.terminal import show, show_json, tell
from nsexport.config import Config, load_config
from nsexport.model.errors import NsexportError
from nsexport.operations.asking import Asker
from nsexport.operations.doctor.alerts import check_alerts
from nsexport.operations.doctor.examine import examine
from nsexport.operations.doctor.report import Check, Report, skipped
from nsexport.operations.doctor.stack import check_stack, no_stack
from nsexport.pipeline.account import check_account
from nsexport.wiring.local import CREDENTIALS_VARIABLE, LocalDeployment

_STYLES = {"ok": "green", "note": "cyan", "warning": "yellow", "failed": "red", "skipped": "dim"}
_INDENT = " " * 9


def doctor(
    config: ConfigFile = DEFAULT_CONFIG, env: Environment = None, local: Local = None, as_json: AsJson = False
) -> None:
    """Check the login, each sync and export, and the stack, and say how to fix what fails. Writes nothing to NetSuite.

    Example: nsexport doctor --local out
    """
    checks: list[Check] = []

    def note(check: Check) -> None:
        checks.append(check)
        if not as_json:
            _show(check)

    with ExitStack() as opened:
        deployment: Deployment | None
        if local is None:
            deployment = _stack_or_stand_in(load_config(config, env), opened, note)
        else:
            deployment = opened.enter_context(open_deployment(config, env, local))
        if deployment:
            examine(Asker(deployment.runtime, deployment.connection.client), note)
    counts = Counter(check.status for check in checks)
    if as_json:
        show_json(Report(version=version("nsexport"), ok=not counts["failed"], checks=checks))
    tell(", ".join(f"{status}: {count}" for status, count in counts.items()), "red" if counts["failed"] else "green")
    if counts["failed"]:
        raise typer.Exit(1)


def _stack_or_stand_in(config: Config, opened: ExitStack, note: Callable[[Check], None]) -> Deployment | None:
    # The AWS SDK is slow to import, and --local needs none of it.
    from nsexport.wiring.stack import open_stack

    try:
        stack = opened.enter_context(open_stack(config, ""))
    except NsexportError as error:
        note(Check(check="stack", **dict(no_stack(error))))
    else:
        introduce(stack)
        check_account(stack.runtime, stack.runtime.config)
        note(Check(check="stack", **dict(check_stack(stack.runtime, stack.check_can_run))))
        note(Check(check="alerts", **dict(check_alerts(stack.alert_subscriptions))))
        return stack
    if not os.environ.get(CREDENTIALS_VARIABLE, "").strip():
        note(Check(check="login", **dict(skipped(f"To check NetSuite with no stack, set {CREDENTIALS_VARIABLE}."))))
        return None
    tell(f"NetSuite account {config.netsuite.account}, with {CREDENTIALS_VARIABLE} and no stack", "dim")
    folder = Path(opened.enter_context(TemporaryDirectory(prefix="nsexport-doctor-")))
    return opened.enter_context(closing(LocalDeployment(config, folder)))


def _show(check: Check) -> None:
    subject = f"{check.name}, {check.check}" if check.name else check.check
    show(f"{check.status:<9}{subject}: {check.summary}", _STYLES[check.status])
    by_needs: dict[str, list[str]] = {}
    for access in check.tables:
        by_needs.setdefault(access.needs, []).append(access.table)
    for needs, tables in by_needs.items():
        show(f"{_INDENT}- {', '.join(tables)}: {needs}")
    if check.remedy:
        show(f"{_INDENT}{check.remedy}")
    if check.detail:
        show(f"{_INDENT}{check.detail}", "dim")
