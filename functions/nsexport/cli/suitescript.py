from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nsexport.cli.deployment import open_stack_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment
from nsexport.cli.terminal import show, tell
from nsexport.config import Config, load_config
from nsexport.suitescript import parse_webhook_url, write_project


def suitescript(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the project goes. Use the same one each time.")],
    url: Annotated[str | None, Option("--url", metavar="URL", help="Post here, not to the deployed stack.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Write the SuiteCloud (SDF) project that runs inside NetSuite.

    Example: nsexport suitescript netsuite
    """
    settings = load_config(config, env)
    target = None
    if settings.listeners:
        target = _stack_url(settings) if url is None else parse_webhook_url(url)
    for note in write_project(folder, settings, target):
        tell(note, "yellow")
    posting = f"posts to {target}" if target else "posts nothing"
    show(f"Wrote the project for NetSuite account {settings.netsuite.account} to {folder}. It {posting}.")
    secrets = " Before the first time, make the API secrets of docs/guides/listeners.md." if settings.listeners else ""
    tell(f"Run `suitecloud project:deploy` there.{secrets}")


def _stack_url(config: Config) -> str:
    with open_stack_deployment(config, without_stack="To write the project without one, pass --url.") as deployment:
        return deployment.webhook_url()
