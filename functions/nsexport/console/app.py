"""Every request passes the door first, and only an operator's POST with a CSRF token changes anything."""

import logging
from http import HTTPStatus
from typing import Protocol

from flask import Flask, Response, g, render_template, request
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import StrictUndefined
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException

from nsexport.console import actions, charts, exports, problems, showing, words
from nsexport.console.site import Person, Site, site
from nsexport.model.errors import NsexportError, UsageError

logger = logging.getLogger(__name__)

_LARGEST_REQUEST = 2**18
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Flask-WTF wants to see the referrer over https, and no other site may.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Door(Protocol):
    def fit(self, app: Flask) -> None:
        """Sets up the session's cookie, and adds any routes, which go in a blueprint called "door"."""

    def admit(self) -> Person | None:
        """Returns None for a request that needs nobody, and raises to refuse or to redirect."""


def create_app(of_site: Site, door: Door) -> Flask:
    app = Flask(__name__)
    app.extensions["site"] = of_site
    app.config.update(
        MAX_CONTENT_LENGTH=_LARGEST_REQUEST,
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    csrf = CSRFProtect(app)

    @app.before_request
    def guard() -> None:
        g.person = None
        g.person = door.admit()
        if request.method not in ("GET", "HEAD"):
            if request.blueprint != "door" and not (g.person and g.person.is_operator):
                raise Forbidden("You are a viewer here, and only an operator may do that.")
            csrf.protect()

    app.after_request(_with_headers)
    app.register_error_handler(Exception, _failure)
    door.fit(app)
    for module in (exports, actions, problems):
        app.register_blueprint(module.pages)
    app.jinja_env.undefined, app.jinja_env.trim_blocks = StrictUndefined, True
    app.jinja_env.globals.update(
        site=of_site, words=words, charts=charts, here=showing.here, has_sign_in="door" in app.blueprints
    )
    app.jinja_env.filters.update(showing.FILTERS)
    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _failure(error: Exception) -> tuple[str, int]:
    if isinstance(error, CSRFError):
        error = BadRequest("The page was out of date, so nothing was changed. Go back, reload it, and try again.")
    if isinstance(error, HTTPException):
        return _failure_page(error.code or HTTPStatus.INTERNAL_SERVER_ERROR, error.name, error.description or "")
    try:
        with site().explained():
            raise error
    except NsexportError as expected:
        is_refusal = isinstance(expected, UsageError) or request.method == "POST"
        return _failure_page(
            HTTPStatus.CONFLICT if is_refusal else HTTPStatus.BAD_GATEWAY, "That failed", str(expected)
        )
    except Exception:
        # An exception's text may quote a record.
        logger.error("A page failed", extra={"page": request.endpoint, "cause": type(error).__name__})
        cause = f"An unexpected {type(error).__name__} was raised. Try again. If it lasts, run `nsexport doctor`."
        return _failure_page(HTTPStatus.INTERNAL_SERVER_ERROR, "That failed", cause)


def _failure_page(status: int, title: str, cause: str) -> tuple[str, int]:
    return render_template("failure.html", title=title, cause=cause), status
