import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, prompt

from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment
from nsexport.cli.terminal import show, tell
from nsexport.model.clock import SystemClock
from nsexport.model.errors import UsageError
from nsexport.starter.files import NewFile
from nsexport.starter.logins import oauth_files, simulator_file
from nsexport.starter.origin import installed_from
from nsexport.starter.project import EXAMPLE_ACCOUNT, Project, check_addresses
from nsexport.starter.steps import netsuite_steps, next_commands


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="The project's folder; --config starts there.")] = Path(),
    account: Annotated[
        str | None, Option("--account", metavar="ID", help="The NetSuite account; with --env, that environment's.")
    ] = None,
    simulator: Annotated[
        bool, Option("--simulator", help="Point at `nsexport simulate`, and write its credentials.")
    ] = False,
    oauth: Annotated[
        bool, Option("--oauth", help="Make a key and a certificate for OAuth 2.0, and show the steps in NetSuite.")
    ] = False,
    alert_email: Annotated[
        list[str] | None,
        Option("--alert-email", metavar="ADDRESS", help="Who hears of failures; repeat it for more. A terminal asks."),
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Write a project that is ready to deploy. Files that exist are kept, and .gitignore is added to.

    Example: nsexport init --account 1234567 --oauth
    """
    if simulator and oauth:
        raise UsageError("--simulator brings its own credentials, and --oauth is for a real account. Choose one.")
    asks = not (alert_email or simulator or (folder / config).exists()) and _is_on_a_terminal()
    addresses = _ask_for_addresses() if asks else tuple(alert_email or ())
    project = Project(folder, config, env, account, simulator, addresses)
    origin = installed_from()
    files = project.files(origin)
    steps = ""
    credentials = "credentials.json"
    if simulator:
        files.append(simulator_file(folder))
        credentials = files[-1].path.name
    elif oauth:
        login, expires = oauth_files(folder, env, SystemClock().now())
        files += login
        credentials, steps = login.credentials.path.name, netsuite_steps(login, expires)
    elif not (folder / credentials).exists():
        steps = f"\nRun this again with --oauth for a certificate, {credentials} and the steps to take in NetSuite."

    if added := project.complete_gitignore():
        tell(f"Added to .gitignore, to keep secrets and records out of git: {' '.join(added)}")
    written = {file.path for file in files if _create(file)}
    if project.config_path in written and account is None and not simulator:
        places = f"`account` and `stack_name` in {project.config_path}"
        tell(f"{EXAMPLE_ACCOUNT} is an example. Put your own account id in {places}.", "yellow")
    if project.config_path in written and not (addresses or simulator):
        tell(f"A stack would tell nobody of a failure. Fill in `alert_emails` in {project.config_path}.", "yellow")
    if folder / "requirements.txt" in written and origin is None:
        tell("Where nsexport was installed from is not known. Name it in requirements.txt, as shown there.", "yellow")
    if steps:
        show(steps)
    show(next_commands(project, credentials))


def _is_on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _ask_for_addresses() -> tuple[str, ...]:
    while True:
        answer = prompt("Email address for alerts (Enter for none)", default="", show_default=False, err=True)
        addresses = tuple(answer.replace(",", " ").split())
        try:
            check_addresses(addresses)
        except UsageError as error:
            tell(str(error), "red")
        else:
            return addresses


def _create(file: NewFile) -> bool:
    created = file.create()
    tell(f"Wrote {file.path}" if created else f"Kept {file.path}, which exists")
    return created
