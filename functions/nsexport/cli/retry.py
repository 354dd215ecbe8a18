from nsexport.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, Environment, Local, Name, NoWait, WriteBack
from nsexport.cli.watching import see_through
from nsexport.operations.start_run import retry_run


def retry(
    name: Name,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
    no_wait: NoWait = False,
    as_json: AsJson = False,
    write_back: WriteBack = False,
) -> None:
    """Carry a failed run on from its checkpoints, and wait for it.

    Example: nsexport retry customers --local out
    """
    see_through(retry_run, name, config, env, local, no_wait=no_wait, as_json=as_json, write_back=write_back)
