"""On a person's own machine: whoever has the printed address is an operator."""

import secrets

from flask import Flask, abort, redirect, request, session, url_for
from werkzeug.exceptions import BadRequest, Forbidden

from nsexport.console.site import Person


class TokenDoor:
    def __init__(self, user: str) -> None:
        self._user, self._token = user, secrets.token_urlsafe(32)
        # This has the port, which is known only once it is bound.
        self.host = ""

    @property
    def address(self) -> str:
        return f"http://{self.host}/?token={self._token}"

    def fit(self, app: Flask) -> None:
        app.secret_key = secrets.token_bytes(32)
        # A browser sends a cookie to every port of its host, and two consoles may be open.
        app.config["SESSION_COOKIE_NAME"] = f"nsexport-{self.host.rpartition(':')[2]}"

    def admit(self) -> Person | None:
        # Another site's name can be made to resolve to this machine.
        if request.host != self.host.removesuffix(":80"):
            raise BadRequest("The console answers only at the address that it printed.")
        if request.endpoint == "static":
            return None
        if secrets.compare_digest(request.args.get("token", "").encode(), self._token.encode()):
            session["has_token"] = True
            abort(redirect(url_for("exports.overview")))
        if not session.get("has_token"):
            raise Forbidden("Open the whole address that `nsexport console` printed, with its token.")
        return Person(self._user, is_operator=True)
