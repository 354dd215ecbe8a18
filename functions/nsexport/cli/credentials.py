import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nsexport.cli.deployment import open_stack_deployment
from nsexport.cli.options import DEFAULT_CONFIG, ConfigFile, Environment, Yes
from nsexport.cli.renewal import begin_renewal
from nsexport.cli.signing_secret import show_signing_secret
from nsexport.cli.terminal import show, tell
from nsexport.config import Config, load_config
from nsexport.jobs.logins import end_pause
from nsexport.model.errors import NoCredentialsError, SecretDeniedError, UsageError
from nsexport.netsuite.credentials import OAuth2Credentials, completed, parse_credentials, tidy_credentials
from nsexport.operations.try_login import try_login
from nsexport.wiring.assemble import Connection

if TYPE_CHECKING:
    from nsexport.wiring.stack import StackDeployment

# This is the most that Secrets Manager holds.
_MAX_BYTES = 65_536
_HOW = "Pipe the JSON to standard input, or name its file with --file."


def credentials(
    # Arguments are taken only to be refused: the parser's own refusal would print them.
    arguments: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    file: Annotated[Path | None, Option("--file", metavar="FILE", help="Read this, not standard input.")] = None,
    certificate_id: Annotated[
        str | None, Option("--certificate-id", metavar="ID", help="The id that NetSuite gave the certificate.")
    ] = None,
    no_verify: Annotated[bool, Option("--no-verify", help="Store them without trying the login.")] = False,
    renew: Annotated[bool, Option("--renew", help="Make the next certificate, and show how to put it to use.")] = False,
    webhook: Annotated[bool, Option("--webhook", help="Show the secret that signs webhooks instead.")] = False,
    rotate: Annotated[
        bool, Option("--rotate", help="With --webhook: make a new one, and accept both for a day.")
    ] = False,
    yes: Yes = False,
    config: ConfigFile = DEFAULT_CONFIG,
    env: Environment = None,
) -> None:
    """Try the NetSuite credentials once, and store them in the stack's secret if NetSuite takes them.

    Example: nsexport credentials --file credentials.json
    """
    if arguments:
        raise UsageError(f"Credentials are never an argument, which the shell's history would keep. {_HOW}")
    if rotate and not webhook:
        raise UsageError("--rotate replaces the secret that signs webhooks. Add --webhook.")
    if webhook and file:
        raise UsageError("--webhook takes no --file, as the stack makes that secret itself. Remove one of the two.")
    is_storing = file or certificate_id is not None or no_verify
    if (renew and webhook) or (is_storing and (renew or webhook)):
        raise UsageError(
            f"{'--renew' if renew else '--webhook'} stores no NetSuite credentials, and takes no option that does. "
            "Give it alone."
        )
    settings = load_config(config, env)
    if webhook:
        show_signing_secret(settings, rotate=rotate, yes=yes)
    elif renew:
        begin_renewal(config, env)
    else:
        _store(settings, file, certificate_id, verify=not no_verify)


def _store(settings: Config, file: Path | None, certificate_id: str | None, *, verify: bool) -> None:
    origin = "The file" if file else "Standard input"
    given = _decode(_read(file), origin)
    with open_stack_deployment(settings) as deployment:
        runtime = deployment.runtime
        text = tidy_credentials(completed(given, origin, certificate_id, lambda: _stored(deployment)), origin)
        if not verify:
            deployment.store_credentials(text)
            show("The credentials are stored. NetSuite has not seen them yet: `nsexport run NAME` tries them.")
            return
        candidate = Connection(settings, runtime.clock, lambda: text, origin)
        try_login(runtime, candidate.client())
        deployment.store_credentials(text)
        end_pause(runtime, candidate.fingerprint())
    show("NetSuite took the login, and the credentials are stored.")
    if isinstance(parsed := parse_credentials(text, origin), OAuth2Credentials) and parsed.tba:
        tell("Only OAuth 2.0 was tried. `nsexport doctor` tries the tokens, if an export uses SOAP.")


def _stored(deployment: "StackDeployment") -> str:
    try:
        return deployment.stored_credentials()
    except NoCredentialsError:
        return "{}"
    except SecretDeniedError:
        raise UsageError(
            "client_id is blank, and you may not read the stored one. Fill it in, or use another AWS_PROFILE."
        ) from None


def _read(file: Path | None) -> bytes:
    if file is None:
        if sys.stdin.isatty():
            raise UsageError(f"Credentials typed here would stay on the screen. {_HOW}")
        return sys.stdin.buffer.read(_MAX_BYTES + 1)
    try:
        with file.open("rb") as stream:
            return stream.read(_MAX_BYTES + 1)
    except OSError as error:
        # The message leaves the path out, as it may be the secret itself.
        raise UsageError(f"--file cannot be read ({error.strerror}). {_HOW}") from None


def _decode(content: bytes, origin: str) -> str:
    if len(content) > _MAX_BYTES:
        raise UsageError(f"{origin} is larger than the 64 KB that a secret holds. {_HOW}")
    try:
        # Windows PowerShell writes UTF-16.
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise UsageError(f"{origin} is not text. Save the JSON with the encoding UTF-8.") from None
