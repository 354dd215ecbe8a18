import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from nsexport.cli.cancel import cancel
from nsexport.cli.cat import cat
from nsexport.cli.check import check
from nsexport.cli.console import console
from nsexport.cli.credentials import credentials
from nsexport.cli.demo import demo
from nsexport.cli.discover import discover
from nsexport.cli.doctor import doctor
from nsexport.cli.errors import errors
from nsexport.cli.init import init
from nsexport.cli.listen import listen
from nsexport.cli.pause import pause, resume
from nsexport.cli.preview import preview
from nsexport.cli.replay import replay
from nsexport.cli.resolve import resolve
from nsexport.cli.retry import retry
from nsexport.cli.run import run
from nsexport.cli.simulate import simulate
from nsexport.cli.sql import sql
from nsexport.cli.status import status
from nsexport.cli.suitescript import suitescript
from nsexport.cli.tables import tables
from nsexport.cli.terminal import tell
from nsexport.cli.verify import verify
from nsexport.cli.watching import INTERRUPTED
from nsexport.cli.watermark import watermark
from nsexport.model.errors import NsexportError, UsageError
from nsexport.usercode.guest import abandoned

app = typer.Typer(
    help="Export Oracle NetSuite data to your own AWS account, or to a folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except (NsexportError, OSError) as error:
            tell(str(error), "red")
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from error
        except KeyboardInterrupt:
            tell("Interrupted. An unfinished run keeps its checkpoints, and the next `run` carries it on.")
            sys.stderr.flush()
            # An orderly exit would wait for the requests in flight. The state is safe at any instant.
            os._exit(INTERRUPTED)

    return guarded


for _command in (
    demo,
    init,
    run,
    preview,
    cat,
    sql,
    tables,
    check,
    doctor,
    discover,
    status,
    console,
    verify,
    errors,
    retry,
    resolve,
    cancel,
    pause,
    resume,
    replay,
    watermark,
    listen,
    suitescript,
    credentials,
    simulate,
):
    app.command()(_without_tracebacks(_command))


def main() -> None:
    # Commands tell of failures themselves, and sqlglot warns of SuiteQL that it merely does not know.
    for name in ("nsexport", "sqlglot"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    # The interpreter's last collection would visit every object of every library, only to exit.
    atexit.register(gc.freeze)
    try:
        app(prog_name="nsexport")
    except SystemExit as leaving:
        # An orderly exit would wait for any thread pool of a loader that hangs.
        if abandoned.is_set() and isinstance(leaving.code, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(leaving.code)
        raise
