from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment, Local, Name, Yes
from nsexport.cli.terminal import confirm, show, user_name
from nsexport.operations import cancel_run as operation


def cancel(
    name: Name, config: ConfigFile = DEFAULT_CONFIG, env: Environment = None, local: Local = None, yes: Yes = False
) -> None:
    """Give up a failed or unfinished run, and any backfill. The next run reads the same changes again.

    Example: nsexport cancel customers --local out
    """
    with open_deployment(config, env, local) as deployment:
        run, question = operation.what_is_cancelled(deployment.runtime, name)
        confirm(question, yes=yes)
        show(operation.cancel(deployment.runtime, name, run, user_name()))
