from nsexport.cli.deployment import open_deployment
from nsexport.cli.options import DEFAULT_CONFIG, AnyName, ConfigFile, Environment, Every, Local
from nsexport.cli.terminal import show, tell
from nsexport.operations import pause as operation


def pause(
    name: AnyName = None,
    every: Every = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
) -> None:
    """Start no run and post no event until `resume`. A listener still accepts and keeps saves.

    Example: nsexport pause orders --local out
    """
    with open_deployment(config, env, local) as deployment:
        runtime = deployment.runtime
        operation.pause(runtime, names := operation.feeds_meant(runtime.config, name, every=every))
        busy = [state.name for state in map(runtime.state_of, names) if state.run and state.run.is_active]
    show(f"{name or 'Everything'} is paused. Nothing is lost, and `nsexport resume {name or '--all'}` catches up.")
    if busy:
        tell(f"A run is under way, and goes on to its end: {', '.join(busy)}.", "yellow")


def resume(
    name: AnyName = None,
    every: Every = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
    local: Local = None,
) -> None:
    """End a pause. An export catches up in its next run, and a listener at once.

    Example: nsexport resume --all --local out
    """
    with open_deployment(config, env, local) as deployment:
        operation.resume(deployment.runtime, operation.feeds_meant(deployment.runtime.config, name, every=every))
    show(f"{name or 'Everything'} is resumed.")
