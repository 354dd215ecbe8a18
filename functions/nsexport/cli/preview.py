import sys
from typing import Any

from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name
from nsexport.cli.results import text_of
from nsexport.cli.terminal import LOG_STYLES, console, keeping_stdout_for_data, show, show_table, tell
from nsexport.model.words import counted
from nsexport.operations import preview as operation

_NARROWEST_COLUMN = 12
_LONGEST_CELL = 200


def preview(
    name: Name,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    as_json: AsJson = False,
) -> None:
    """Show up to 20 records as they would be published, and change nothing.

    Example: nsexport preview customers --local out
    """
    with open_deployment(config, env, local) as deployment, keeping_stdout_for_data():
        found = operation.preview(
            deployment.runtime, name, lambda level, message: tell(f"{level}: {message}", LOG_STYLES[level])
        )
    if as_json:
        sys.stdout.buffer.write(found.as_json() + b"\n")
    else:
        _show_rows(found)
    for rejected in found.rejected:
        tell(f"Rejected {rejected.record_id}: {rejected.cause}", "red")
    for warning in found.warnings:
        tell(warning, "yellow")
    dropped = f", after the transform dropped {found.dropped}" if found.dropped else ""
    rounded = f", with {counted(found.rounded, 'value')} rounded" if found.rounded else ""
    tell(f"{name}: {len(found.rows)} shown{rounded}{dropped}. Nothing was published.", "dim")


def _show_rows(found: operation.Preview) -> None:
    at_once = max(console().width // _NARROWEST_COLUMN - 2, 1)
    for start in range(0, len(found.columns), at_once):
        columns = found.columns[start : start + at_once]
        show_table(
            ["_key", *(f"{column.name}\n{column.type}{'' if column.type_known else '?'}" for column in columns)],
            [[row["_key"], *(_cell(row.get(column.name)) for column in columns)] for row in found.rows],
        )
        show("")
    for row, link in zip(found.rows, found.links, strict=True):
        if link:
            show(f"{row['_key']}: {link}")


def _cell(value: Any) -> str:
    text = text_of(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
