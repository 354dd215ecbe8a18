from contextlib import suppress
from typing import Annotated

from typer import Option

from nsexport.cli.deployment import USE_LOCAL, open_local_deployment, open_stack_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment, Local, WriteBack
from nsexport.config import load_config


def console(
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = 0,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    write_back: WriteBack = False,
) -> None:
    """Serve pages that show what is wrong and put it right, and print their address.

    Example: nsexport console --local out
    """
    # Flask is slow to import, and no other command needs it.
    from nsexport.cli.console_server import LocalConsole, serve_stack

    settings = load_config(config, env)
    with suppress(KeyboardInterrupt):
        if local is None:
            with open_stack_deployment(settings, USE_LOCAL) as stack:
                serve_stack(stack, port)
            return
        with open_local_deployment(settings, local) as deployment:
            LocalConsole(deployment, local, write_back=write_back).serve(port)
