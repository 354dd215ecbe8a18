"""What the pages are about, and who is looking at them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import cast

from flask import current_app, g

from nsexport.config import Config
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime


@dataclass(frozen=True)
class Site:
    config: Config
    description: str
    # A runtime remembers what it has read, so each request gets a new one.
    new_runtime: Callable[[], Runtime]
    # It is called before work is started for these feeds, and raises unless something will do that work.
    prepare: Callable[[Sequence[str]], None] = lambda names: None
    works_unattended: bool = True
    has_schedules: bool = True
    # It turns what a backend raises into an error with a remedy.
    explained: Callable[[], AbstractContextManager[None]] = nullcontext


@dataclass(frozen=True)
class Person:
    name: str
    is_operator: bool


def site() -> Site:
    return cast(Site, current_app.extensions["site"])


def person() -> Person:
    return cast(Person, g.person)


def runtime() -> Runtime:
    if "runtime" not in g:
        check_account(made := site().new_runtime(), made.config)
        g.runtime = made
    return cast(Runtime, g.runtime)
