"""Removes the published rows that a whole read of their range did not meet."""

from collections.abc import Callable, Sequence
from itertools import islice

from nsexport.model.records import Record
from nsexport.model.source import Output, Snooze

_CURSOR = "vanished"
_AT_ONCE = 1000


def is_range_read(output: Output) -> bool:
    return bool(output.cursor == _CURSOR)


def remove_vanished(
    output: Output,
    after: int | None,
    through: int | None,
    confirm: Callable[[Sequence[Record]], Sequence[Record]],
    since: str = "",
) -> None:
    """`confirm` returns those of the deletions that are to be published, each with its event."""
    output.checkpoint(_CURSOR)
    unread = output.unread(after, through, since)
    while deletions := list(islice(unread, _AT_ONCE)):
        output.emit(confirmed := confirm(deletions))
        output.checkpoint(_CURSOR)
        if confirmed and not output.may_continue():
            raise Snooze
