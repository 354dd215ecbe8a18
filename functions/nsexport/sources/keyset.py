"""Paging by key: each page starts after the last key of the one before, so no cap or concurrent edit skips a row."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Self, TypeVar

from nsexport.model.errors import LoginRefusedError, RequestAbandonedError
from nsexport.model.source import Snooze

Cursor = TypeVar("Cursor")
Content = TypeVar("Content")


@dataclass(frozen=True)
class KeysetPage(Generic[Cursor, Content]):
    content: Content
    cursor: Cursor
    has_more: bool


class Prefetcher:
    """Makes one request in the background. Its user leaves it before giving up the slot."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._latest: Future[Any] | None = None

    def send(self, request: Callable[[], Content]) -> Future[Content]:
        self._latest = self._executor.submit(request)
        return self._latest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Another error must not hide one for which the slot stays taken, or which counts against the login."""
        self._executor.shutdown()
        unseen = self._latest.exception() if self._latest and isinstance(error, Exception) else None
        if unseen is not error and isinstance(unseen, RequestAbandonedError | LoginRefusedError):
            raise unseen


def pages(
    fetch: Callable[[Cursor], KeysetPage[Cursor, Content]],
    cursor: Cursor,
    may_continue: Callable[[], bool],
    prefetcher: Prefetcher,
) -> Iterator[KeysetPage[Cursor, Content]]:
    """Each page is yielded with the next request already sent, so the slot does not idle while rows are written."""
    page = fetch(cursor)
    while page.has_more:
        following: Future[KeysetPage[Cursor, Content]] | None = None
        if may_continue():
            following = prefetcher.send(partial(fetch, page.cursor))
        yield page
        if following is None:
            raise Snooze
        page = following.result()
    yield page
