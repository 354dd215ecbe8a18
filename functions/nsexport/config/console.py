from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, StrictBool

from nsexport.config.netsuite import is_loopback
from nsexport.config.section import BUILT_ON_FIRST_USE, ONE_OR_MANY, Section, matching

DISCOVERY_PATH = "/.well-known/openid-configuration"
CALLBACK_PATH = "/signed-in"
# A new stack's client secret holds this.
NO_SECRET = "{}"


def _issuer(text: str) -> str:
    url = text.strip().removesuffix(DISCOVERY_PATH).rstrip("/")
    parts = urlsplit(url)
    is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
    if not (is_safe and parts.hostname and url.isprintable()) or set(url) & set(" ?#@\\"):
        raise ValueError(f'{text!r} is not a provider\'s https address. Write it like "https://login.example.com".')
    return url


_Person = Annotated[
    str,
    matching(r"(\*|[\w.'+-]+)@[\w-]+(\.[\w-]+)+", "an email address", 'Write "ops@example.com" or "*@example.com".'),
    AfterValidator(str.lower),
]


class Console(Section):
    model_config = BUILT_ON_FIRST_USE

    issuer: Annotated[str, AfterValidator(_issuer)]
    """The OpenID Connect provider's issuer, such as "https://login.example.com"."""
    client_id: Annotated[str, matching(r"[!-~]+", "a client id", "Copy it from the provider.")]
    """The id that the provider gave the console."""
    viewers: Annotated[tuple[_Person, ...], ONE_OR_MANY] = ()
    """Who sees health and causes: addresses, or "*@example.com" for a whole domain."""
    operators: Annotated[tuple[_Person, ...], ONE_OR_MANY] = ()
    """Who also sees record data, and acts; written like viewers."""
    enabled: StrictBool = True
    """With false it is left out, as in an environment that should not have it."""

    def role_of(self, email: str) -> Literal["operator", "viewer"] | None:
        # Some letters outside ASCII have a lower case within it.
        if not email.isascii() or email.count("@") != 1:
            return None
        names = {email.lower(), f"*@{email.lower().partition('@')[2]}"}
        return "operator" if names & {*self.operators} else "viewer" if names & {*self.viewers} else None
