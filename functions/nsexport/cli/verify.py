from typing import Annotated

import typer
from typer import Option

from nsexport.cli.deployment import Deployment, open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, Yes
from nsexport.cli.outcomes import exit_unless_succeeded
from nsexport.cli.terminal import show, show_json, show_table, tell
from nsexport.cli.watching import watch
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.operations.verdicts import note_verdict
from nsexport.operations.verify import verify as operation
from nsexport.pipeline.requests import start_repair

_DIFFERENT = 3
_KEYS_SHOWN = 100
_COLUMNS_SHOWN = 10
_PERCENT_DELETED_UNASKED = 1


def verify(
    name: Name,
    repair: Annotated[bool, Option("--repair", help="Publish the corrections as a run.")] = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """Compare the current state with NetSuite, without downloading it again. Exits 3 if they differ.

    Example: nsexport verify customers --repair --local out
    """
    with open_deployment(config, env, local) as deployment:
        if repair:
            deployment.check_can_run(name)
        finding = operation.verify(deployment.runtime, name)
        report = finding.report
        try:
            if repair and report.differences:
                _repair(deployment, finding, yes=yes)
        finally:
            show_json(report) if as_json else _show(report)
    if report.differences and not report.repaired_by:
        raise typer.Exit(_DIFFERENT)


def _repair(deployment: Deployment, finding: operation.Finding, *, yes: bool) -> None:
    runtime, report = deployment.runtime, finding.report
    if len(report.extra) * 100 > report.rows * _PERCENT_DELETED_UNASKED and not yes:
        raise UsageError(
            f"The repair would delete {len(report.extra):,} of {report.rows:,} rows. A role that has lost a permission "
            "looks the same. If they really are gone, pass --yes."
        )
    while True:
        run, is_ours = start_repair(runtime, runtime.config.export(report.name), finding.repair)
        exit_unless_succeeded(run := watch(deployment, run))
        if is_ours and run.rejected:
            report.warnings.append(f"Run {run.id} rejected {run.rejected:,} of the corrections. See `nsexport errors`.")
            return
        if is_ours:
            report.repaired_by = run.id
            note_verdict(runtime, report.name, differences=0)
            return


def _show(report: operation.VerifyReport) -> None:
    for noun, names in (("Subsidiaries", report.subsidiaries), ("Accounting books", report.accounting_books)):
        show(f"{noun} that the role sees: {', '.join(f'{name} ({id_})' for id_, name in names.items()) or 'none'}")
    if others := report.not_compared:
        more = f" and {len(others) - _COLUMNS_SHOWN:,} more" if len(others) > _COLUMNS_SHOWN else ""
        show(f"Not compared: {', '.join(others[:_COLUMNS_SHOWN])}{more}")
    if report.sums:
        show_table(
            ["Sum of", "Published", "NetSuite"], [(name, one.files, one.netsuite) for name, one in report.sums.items()]
        )
    for kind, keys in (("Missing", report.missing), ("Extra", report.extra), ("Stale", report.stale)):
        if keys:
            more = ", and more: --json lists all" if len(keys) > _KEYS_SHOWN else ""
            show(f"{kind} ({len(keys):,}): {', '.join(keys[:_KEYS_SHOWN])}{more}", "red")
    for warning in report.warnings:
        tell(warning, "yellow")
    state = f"{report.name}: {report.rows:,} rows, up to {timestamp_text(report.watermark)}"
    if report.repaired_by:
        show(f"{state}. Run {report.repaired_by} published the corrections.", "green")
    elif report.differences:
        show(f"{state}. {report.differences:,} differ from NetSuite; --repair corrects them.", "red")
    else:
        show(f"{state}, agree with NetSuite in {', '.join(report.compared)}.", "green")
