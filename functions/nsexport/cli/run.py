from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, NoWait, WriteBack
from nsexport.cli.watching import see_through
from nsexport.operations.start_run import start_by_hand


def run(
    name: Name,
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
    see_through(start_by_hand, name, config, env, local, no_wait=no_wait, as_json=as_json, write_back=write_back)
