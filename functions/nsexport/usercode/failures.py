"""What went wrong in the user's code, with only their own frames."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException
from urllib.parse import quote, quote_plus

import orjson

from nsexport.model.errors import UserCodeError

_NOT_THE_USERS = (f"{Path(__file__).parents[1]}/", threading.__file__, "<frozen importlib")
# A shorter value, such as a port or a user's name, would blot out ordinary words.
_SHORTEST_HIDDEN = 6
_FORMS: list[Callable[[str], str]] = [str, quote, quote_plus, lambda s: repr(s)[1:-1], lambda s: json.dumps(s)[1:-1]]


def raised_error(name: str, error: BaseException, hide: Callable[[str], str]) -> UserCodeError:
    told = TracebackException.from_exception(error)
    told.stack = _users_frames(told.stack)
    remedy = ""
    if isinstance(error, ModuleNotFoundError):
        remedy = ". Install it here, and for a stack list it in the requirements.txt beside the file."
    return UserCodeError(
        hide(f"{name} raised {last_line(error)}{place_of(error)}{remedy}"), hide("".join(told.format()))
    )


def stuck_error(name: str, stack: StackSummary, hide: Callable[[str], str]) -> UserCodeError:
    return UserCodeError(
        f"{name} neither ended nor reached a checkpoint within `stuck_after`, or within Lambda's 15 minutes. "
        "If it hangs, give its calls a timeout. If it is long, partition it, or call `ctx.checkpoint`.",
        hide("".join(["It was stopped here (most recent call last):\n", *_users_frames(stack).format()])),
    )


def last_line(error: BaseException) -> str:
    text = str(error).encode(errors="replace").decode()
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def place_of(error: BaseException) -> str:
    frames = _users_frames(TracebackException.from_exception(error, lookup_lines=False).stack)
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" (line {own[-1].lineno})" if own else ""


def hiding(secrets: Mapping[str, str]) -> Callable[[str], str]:
    """Makes text fit to store. An HTTP library's exception quotes the URL, with any key that is in it."""
    values = [secret.strip() for secret in secrets.values()]
    for secret in secrets.values():
        with suppress(orjson.JSONDecodeError):
            if isinstance(members := orjson.loads(secret), dict):
                values += [member for member in members.values() if isinstance(member, str)]
    values += [line.strip() for value in values for line in value.splitlines()]
    forms = {form(value) for value in values if len(value) >= _SHORTEST_HIDDEN for form in _FORMS}
    pattern = re.compile("|".join(map(re.escape, sorted(forms, key=len, reverse=True))) or "(?!)")
    return lambda text: pattern.sub("***", text).encode(errors="replace").decode()


def _users_frames(frames: Iterable[FrameSummary]) -> StackSummary:
    return StackSummary.from_list([frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)])
