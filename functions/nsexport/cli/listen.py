import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from nsexport.cli.deployment import introduce
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment
from nsexport.cli.terminal import tell
from nsexport.config import load_config
from nsexport.model.errors import UsageError
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring.local import LocalDeployment

_UPKEEP_SECONDS = 1


def listen(
    local: Annotated[Path, Option("--local", metavar="DIR", help="Keep the inbox, state and files in DIR.")],
    port: Annotated[int, Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = 8401,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Receive and publish the listeners' webhooks on this machine, signed with NSEXPORT_WEBHOOK_SECRET.

    Example: nsexport listen --port 8401 --local out
    """
    # werkzeug is slow to import, and no other command's work needs it.
    from nsexport.cli.webhook_server import secret_from_environment, serve_webhooks

    settings = load_config(config, env)
    if not settings.listeners:
        raise UsageError(f"{config} has no listener. Add a [listeners.NAME] table to it.")
    secret = secret_from_environment()
    with closing(LocalDeployment(settings, local)) as deployment, suppress(KeyboardInterrupt):
        introduce(deployment)
        check_account(deployment.runtime, deployment.runtime.config, bind=True)
        deployment.check_can_run(*settings.listeners)
        deployment.forget_expired()
        with (
            deployment.working_on(*settings.listeners) as upkeep,
            serve_webhooks(deployment.runtime, secret, port) as url,
        ):
            upkeep()
            tell(f"Listening on {url}")
            for name in settings.listeners:
                tell(f"  POST /listeners/{name}", "dim")
            told: dict[str, str | None] = {}
            while True:
                time.sleep(_UPKEEP_SECONDS)
                upkeep()
                _tell_of_failures(deployment.runtime, told)


def _tell_of_failures(runtime: Runtime, told: dict[str, str | None]) -> None:
    for name in runtime.config.listeners:
        run = runtime.state_of(name).run
        error = run.error if run else None
        if run and error and error != told.get(name):
            tell(f"{run.owner}: run {run.id} failed, and its messages are kept. {error}", "red")
        told[name] = error
