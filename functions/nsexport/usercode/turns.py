"""Calls a function of the user's for one record after another, and goes on past a record on which it hangs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from nsexport.model.clock import Clock
from nsexport.model.errors import UserCodeError
from nsexport.usercode.guest import Guest

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Turns:
    name: str
    clock: Clock
    # A call that takes this long over one item is given up.
    patience: timedelta
    is_overdue: Callable[[], bool]

    def take(self, prepare: Callable[[], Callable[[Item], Result]], items: Sequence[Item]) -> list[Result | None]:
        """Returns each item's result, or None where the call was given up.

        A failure of `prepare` is no item's, and raises.
        """
        results: list[Result | None] = []
        while len(results) < len(items):
            results += self._until_one_hangs(prepare, items[len(results) :])
        return results

    def _until_one_hangs(
        self, prepare: Callable[[], Callable[[Item], Result]], items: Sequence[Item]
    ) -> Sequence[Result | None]:
        results: list[Result] = []
        # The two threads share this as one value, so that a start is never taken for that of another item.
        turn: tuple[int, datetime] | None = None
        hung_at: int | None = None

        def work() -> None:
            nonlocal turn
            call = prepare()
            for place, item in enumerate(items):
                if hung_at is not None:
                    return
                turn = place, self.clock.now()
                results.append(call(item))

        def must_stop() -> bool:
            nonlocal hung_at
            if hung_at is None and (seen := turn) and self.clock.now() - seen[1] >= self.patience:
                hung_at = seen[0]
            return hung_at is not None or self.is_overdue()

        try:
            Guest(self.name, must_stop).run(work)
        except UserCodeError:
            if hung_at is None:
                raise
        return results if hung_at is None else [*results[:hung_at], None]
