from itertools import groupby
from zoneinfo import ZoneInfo

from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment
from nsexport.cli.terminal import show_json, show_table, tell
from nsexport.config import load_config
from nsexport.model.clock import SystemClock
from nsexport.model.words import counted
from nsexport.operations.check_config import CheckedExport, check_config


def check(config: ConfigFile = DEFAULT_CONFIG, env: Environment = None, as_json: AsJson = False) -> None:
    """Check the configuration file, offline, and show the next trigger times.

    Example: nsexport check --env sandbox
    """
    report = check_config(load_config(config, env), SystemClock().now())
    tell(f"{config} is valid, for NetSuite account {report.account}.", "green")
    for warning in report.warnings:
        tell(warning, "yellow")
    if as_json:
        show_json(report)
        return
    if report.exports:
        show_table(
            ["Export", "Source", "Mode", "Schedule", "Next triggers"],
            [_row(name, list(exports)) for name, exports in groupby(report.exports, lambda one: one.sync or one.name)],
        )
    if report.listeners:
        show_table(
            ["Listener", "Record types", "Contexts", "On"],
            [
                (one.name, *map(", ".join, (one.record_types, one.contexts, one.execution_types)))
                for one in report.listeners
            ],
        )


def _row(name: str, exports: list[CheckedExport]) -> tuple[str, ...]:
    first = exports[0]
    source, mode = (counted(len(exports), "table"), "sync") if first.sync else (first.source, first.mode)
    return name, source, mode, first.schedule or "only by hand", _triggers(first)


def _triggers(export: CheckedExport) -> str:
    if export.schedule and not export.next_triggers:
        return "never again"
    zone = ZoneInfo(export.timezone)
    return "\n".join(f"{time.astimezone(zone):%a %Y-%m-%d %H:%M %Z}" for time in export.next_triggers)
