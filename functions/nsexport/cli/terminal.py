"""Data goes to stdout, and everything else to stderr. Text from users or NetSuite is never markup or an escape."""

import getpass
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from datetime import datetime

import typer
from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from nsexport.model.errors import UsageError
from nsexport.model.rows import timestamp_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STYLES = {
    **dict.fromkeys(("succeeded", "complete", "ok"), "green"),
    **dict.fromkeys(("failed", "error", "overdue", "delayed", "silent", "differs", "problems"), "red"),
    **dict.fromkeys(("cancelled", "paused"), "yellow"),
}
LOG_STYLES = {"info": "", "warning": "yellow", "error": "red"}
# Piped output has no width to fit, and an id must stay on one line to be copied.
_PIPED_WIDTH = 200


def plain(value: object, style: str = "") -> Text:
    if isinstance(value, datetime):
        value = timestamp_text(value)
    elif isinstance(value, int):
        value = f"{value:,}"
    return Text(without_controls("" if value is None else str(value)), style)


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def with_controls_escaped(json_text: str) -> str:
    """Outside a string, JSON can hold no control character but white space."""
    return _CONTROL.sub(lambda found: " " if found[0] == "\r" else f"\\u{ord(found[0]):04x}", json_text)


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return Console(stderr=stderr, highlight=False, width=None if stream.isatty() else _PIPED_WIDTH)


def tell(message: str, style: str = "") -> None:
    console(stderr=True).print(plain(message, style), soft_wrap=True)


def show(message: str, style: str = "") -> None:
    console().print(plain(message, style), soft_wrap=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for header in headers:
        table.add_column(plain(header), overflow="fold")
    for row in rows:
        table.add_row(*(plain(cell, _STYLES.get(str(cell), "")) for cell in row))
    console().print(table)


def show_json(report: BaseModel) -> None:
    typer.echo(report.model_dump_json(indent=2, ensure_ascii=True))


def keeping_stdout_for_data() -> AbstractContextManager[object]:
    return redirect_stdout(sys.stderr)


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under an id that has no name.
        return "the command line"


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    try:
        agreed = typer.confirm(plain(question).plain, err=True)
    except typer.Abort:
        raise UsageError("No answer came. Pass --yes to go ahead without being asked.") from None
    if not agreed:
        tell("Nothing was changed.")
        raise typer.Exit(1)
