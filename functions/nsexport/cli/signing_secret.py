"""`credentials --webhook`. Only the secret goes to stdout, so that it can be piped."""

from nsexport.cli.deployment import open_stack_deployment
from nsexport.cli.terminal import confirm, show, tell
from nsexport.config import Config
from nsexport.model.rows import timestamp_text
from nsexport.operations.rotate_signing_keys import rotated


def show_signing_secret(config: Config, *, rotate: bool, yes: bool) -> None:
    with open_stack_deployment(config) as deployment:
        keys, now = deployment.signing_keys(), deployment.runtime.clock.now()
        if rotate:
            if keys.previous_until and keys.previous_until > now:
                confirm("NetSuite may still sign with the secret from before the last rotation. Drop it?", yes=yes)
            keys = rotated(keys, now)
            deployment.store_signing_keys(keys)
    show(keys.current)
    tell("Give it to NetSuite under Setup > Company > Preferences > API Secrets, as docs/guides/listeners.md says.")
    if keys.previous_until and keys.previous_until > now:
        tell(f"The secret before it is accepted until {timestamp_text(keys.previous_until)}.", "yellow")
