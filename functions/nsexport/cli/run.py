from typing import Annotated

from typer import Option

from nsexport.cli.backfill import backfill
from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, NoWait, WriteBack
from nsexport.cli.watching import see_through
from nsexport.model.errors import UsageError
from nsexport.operations.start_run import start_by_hand, start_full_load


def run(
    name: Name,
    first: Annotated[str | None, Option("--from", metavar="DAY", help="Reload the files from this day on.")] = None,
    last: Annotated[str | None, Option("--to", metavar="DAY", help="Up to and including this day.")] = None,
    full: Annotated[bool, Option("--full", help="Load everything again, and start the current state from it.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    write_back: WriteBack = False,
) -> None:
    """Run an export now and wait for it. An unfinished run is carried on instead.

    Example: nsexport run customers --local out
    """
    if first is not None or last is not None:
        if full:
            raise UsageError("--full loads everything, and --from a period. Pass one of them.")
        backfill(name, (first, last), config, env, local, no_wait=no_wait, as_json=as_json)
        return
    see_through(
        start_full_load if full else start_by_hand,
        name,
        config,
        env,
        local,
        no_wait=no_wait,
        as_json=as_json,
        write_back=write_back,
    )
