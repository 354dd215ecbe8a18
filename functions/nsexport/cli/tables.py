from collections.abc import Sequence
from typing import Annotated

import typer
from rich.filesize import decimal
from typer import Option

from nsexport.cli.deployment import open_existing_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Yes
from nsexport.cli.terminal import confirm, show, show_json, show_table, tell
from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations import tables as operation


def tables(
    reclaim: Annotated[
        str | None, Option("--reclaim", metavar="NAME", help="Put back the last version that nsexport wrote.")
    ] = None,
    drop: Annotated[str | None, Option("--drop", metavar="NAME", help="Delete this table and its files.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """List the Iceberg tables. Exits 1 if someone else has changed or dropped one.

    Example: nsexport tables --local out
    """
    if reclaim is not None and drop is not None:
        raise UsageError("--reclaim keeps a table, and --drop deletes one. Pass one of them.")
    with open_existing_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        if reclaim is not None:
            tell(operation.cost_of_reclaiming(runtime, reclaim), "yellow")
            confirm("Reclaim the table?", yes=yes)
            operation.reclaim_table(runtime, reclaim)
            tell(f"{reclaim}: reclaimed its table.", "green")
        if drop is not None:
            tell(operation.cost_of_dropping(runtime, drop), "yellow")
            confirm("Drop the table?", yes=yes)
            operation.drop_table(runtime, drop)
            tell(f"{drop}: dropped its table.", "green")
        report = operation.list_tables(runtime)
    show_json(report) if as_json else _show(report)
    # A repair has succeeded whatever state the other tables are in.
    if reclaim is None and drop is None and any(table.error for table in report.tables):
        raise typer.Exit(1)


def _show(report: operation.TablesReport) -> None:
    if not report.tables:
        show('There are no tables. Put "table" in an export\'s `to` to get one.')
        return
    made = sorted((one for one in report.tables if one.metadata_location), key=lambda one: one.name)
    if made:
        _show_made(made)
    others = sorted((one for one in report.tables if not one.metadata_location), key=lambda one: one.name)
    if awaited := [one.name for one in others if not one.is_absent and not one.error]:
        show(f"{counted(len(awaited), 'table')} not made yet: {', '.join(awaited)}.")
    if absent := [one.name for one in others if one.is_absent]:
        show(f"{len(absent)} absent from this account or its role (`nsexport doctor` says why): {', '.join(absent)}.")
    for error in filter(None, (table.error for table in report.tables)):
        tell(error, "red")


def _show_made(made: list[operation.TableReport]) -> None:
    """What all tables have in common is said once, so that those of a sync fit a narrow terminal."""
    columns: dict[str, Sequence[object]] = {
        "Table": [one.name for one in made],
        "State": ["ok" if one.is_kept_up else "left behind" for one in made],
        "Rows": [one.rows for one in made],
        "Files": [one.files for one in made],
        "Size": [decimal(one.bytes) for one in made],
        "Snapshots": [one.snapshots for one in made],
        "Watermark": [one.watermark for one in made],
    }
    total = f"{counted(len(made), 'table')}, {counted(sum(one.rows for one in made), 'row')}"
    total += f", {decimal(sum(one.bytes for one in made))}"
    if all(one.is_kept_up for one in made):
        del columns["State"]
    if (watermark := made[0].watermark) and all(one.watermark == watermark for one in made):
        del columns["Watermark"]
        total += f", complete up to {timestamp_text(watermark)}"
    show_table([*columns], zip(*columns.values(), strict=True))
    show(f"\n{total}.")
