"""How values appear in a page. Jinja escapes whatever is not `Markup`."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import orjson
from flask import g, request
from markupsafe import Markup

from nsexport.console.site import runtime
from nsexport.console.words import duration
from nsexport.model.rows import timestamp_text
from nsexport.model.words import counted
from nsexport.operations.discretion import discreet

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\][^\x00-\x1f]*", re.IGNORECASE | re.ASCII)
_LONGEST_CELL = 200


def web_address(link: str | None) -> str | None:
    return link if link and _WEB_ADDRESS.fullmatch(link) else None


def here(**changes: object) -> str:
    """Returns this page's address with some of its arguments changed. None takes one out."""
    arguments = {name: value for name, value in {**request.args.to_dict(), **changes}.items() if value}
    return f"?{urlencode(arguments)}"


def _prose(text: str) -> Markup:
    parts = re.split(r"`([^`\n]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(one) if at % 2 else one for at, one in enumerate(parts))


def _cause(text: str) -> Markup:
    return _prose(text if g.person is None or g.person.is_operator else discreet(text))


def _when(instant: datetime) -> Markup:
    """The page's script writes it again in the viewer's zone."""
    text = f"{instant.astimezone(UTC):%d %b %Y, %H:%M:%S} UTC"
    return Markup('<time datetime="{}" data-local>{}</time>').format(timestamp_text(instant), text)


def _relative(instant: datetime) -> Markup:
    span = instant - runtime().clock.now()
    text = f"in {duration(span)}" if span.total_seconds() >= 1 else f"{duration(-span)} ago"
    return Markup('<time datetime="{}">{}</time>').format(timestamp_text(instant), text)


def _cell(value: object) -> str:
    text = "" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}\u2026"


FILTERS: dict[str, Callable[..., Any]] = {
    "cause": _cause,
    "cell": _cell,
    "counted": counted,
    "duration": duration,
    "number": "{:,}".format,
    "prose": _prose,
    "relative": _relative,
    "web_address": web_address,
    "when": _when,
}
