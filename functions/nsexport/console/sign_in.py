"""In the stack: OpenID Connect. The cookie holds only a verified address, whose role is looked up at each request."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, redirect, render_template, request, session, url_for
from joserfc.errors import JoseError
from requests import RequestException
from werkzeug import Response
from werkzeug.exceptions import Forbidden, HTTPException, ServiceUnavailable, Unauthorized

from nsexport.config.console import CALLBACK_PATH, DISCOVERY_PATH, NO_SECRET, Console
from nsexport.console.site import Person
from nsexport.model.clock import Clock

logger = logging.getLogger(__name__)

_SIGNED_IN_FOR = timedelta(hours=8)
_TIMEOUT_SECONDS = 8
_LONGEST_PATH = 1000


@dataclass(frozen=True)
class SignIn:
    settings: Console
    session_key: str
    read_client_secret: Callable[[], str]
    clock: Clock

    def fit(self, app: Flask) -> None:
        app.secret_key = self.session_key
        app.config.update(SESSION_COOKIE_NAME="__Host-nsexport", SESSION_COOKIE_SECURE=True)
        door = Blueprint("door", __name__)
        door.add_url_rule("/sign-in", "sign_in", self._sign_in)
        door.add_url_rule(CALLBACK_PATH, "signed_in", self._signed_in)
        door.add_url_rule("/sign-out", "sign_out", self._sign_out, methods=["POST"])
        door.register_error_handler(RequestException, _unreachable)
        app.register_blueprint(door)

    def admit(self) -> Person | None:
        if request.endpoint == "static" or request.blueprint == "door":
            return None
        is_current = session.get("until", 0) > self.clock.now().timestamp()
        if is_current and session["issuer"] == self.settings.issuer:
            return self._person(session["email"])
        if request.method != "GET" or "HX-Request" in request.headers:
            raise Unauthorized("Your sign-in has ended, so nothing was done. Sign in again.")
        if request.endpoint and len(request.full_path) <= _LONGEST_PATH:
            session["next"] = url_for(request.endpoint, **request.view_args or {}) + _query()
        raise HTTPException(response=redirect(url_for("door.sign_in")))

    def _person(self, email: str) -> Person:
        if (role := self.settings.role_of(email)) is None:
            raise Forbidden(f"{email} is neither a viewer nor an operator here. Ask to be added under [console].")
        return Person(email, is_operator=role == "operator")

    def _sign_in(self) -> Response:
        # Authlib keeps each unfinished sign-in in the cookie, which holds only 4 KB.
        wanted = session.get("next")
        session.clear()
        session["next"] = wanted
        response: Response = self._provider().authorize_redirect(url_for("door.signed_in", _external=True))
        return response

    def _signed_in(self) -> Response:
        try:
            claims = self._claims()
        except (AuthlibBaseError, JoseError) as error:
            logger.warning("A sign-in failed", extra={"cause": type(error).__name__})
            # The provider's own words may come from the address, which anyone can write.
            raise Unauthorized(
                f"The sign-in failed ({type(error).__name__}). Sign in again. If it lasts, have the client's id, "
                "secret and redirect address checked."
            ) from None
        wanted = session.get("next")
        session.clear()
        # Amazon Cognito gives the flag as text.
        if not isinstance(email := claims.get("email"), str) or claims.get("email_verified") not in (True, "true"):
            raise Forbidden("Your provider has not verified your email address. Verify it there, and sign in again.")
        self._person(email)
        until = self.clock.now() + _SIGNED_IN_FOR
        session.update(email=email.lower(), issuer=self.settings.issuer, until=until.timestamp())
        return redirect(wanted or url_for("exports.overview"))

    def _claims(self) -> dict[str, Any]:
        provider = self._provider()
        token = provider.authorize_access_token()
        # Authlib puts the claims here once it has checked the ID token's signature, issuer, audience, nonce and age.
        claims = dict(token.get("userinfo") or {})
        if claims and "email_verified" not in claims and "userinfo_endpoint" in provider.load_server_metadata():
            more = dict(provider.userinfo(token=token))
            return more if more.get("sub") == claims["sub"] else {}
        return claims

    def _sign_out(self) -> str:
        session.clear()
        return render_template("failure.html", title="Signed out", cause="You have left the console.")

    def _provider(self) -> Any:
        if (secret := self.read_client_secret().strip()) == NO_SECRET:
            raise ServiceUnavailable(
                "The console has no client secret yet. Store it in the secret that the stack's output "
                "`NsexportConsoleSecret` names."
            )
        return OAuth(current_app).register(
            "provider",
            client_id=self.settings.client_id,
            client_secret=secret,
            server_metadata_url=self.settings.issuer + DISCOVERY_PATH,
            client_kwargs={
                "scope": "openid email",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )


def _query() -> str:
    return f"?{urlencode(list(request.args.items(multi=True)))}" if request.args else ""


def _unreachable(error: RequestException) -> tuple[str, int]:
    cause = f"The provider did not answer as it should ({type(error).__name__}). Try again, or have `issuer` checked."
    return render_template("failure.html", title="No sign-in", cause=cause), HTTPStatus.BAD_GATEWAY
