"""Checks what the role sees after a loader's queries, since their SQL is the user's and cannot hold the check."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from nsexport.netsuite.client import NetSuite
from nsexport.sources.visibility_check import VisibilityCheck

# A check after every query would halve the speed of a loader that sends many. A role is changed by hand.
_CHECK_EVERY = timedelta(seconds=10)


@dataclass
class Watch:
    visibility_check: VisibilityCheck
    _checked_at: datetime | None = None
    _is_due: bool = False

    def call(self, call: Callable[[NetSuite], Any]) -> Any:
        def watched() -> Any:
            self._is_due = True
            result = call(self.visibility_check.runtime.netsuite())
            if self._checked_at is None or self.visibility_check.runtime.clock.now() - self._checked_at >= _CHECK_EVERY:
                self._check()
            return result

        return self.visibility_check.host.in_slot(watched)

    def finish(self) -> None:
        if self._is_due:
            self.visibility_check.host.in_slot(self._check)

    def _check(self) -> None:
        self.visibility_check.look()
        self._checked_at, self._is_due = self.visibility_check.runtime.clock.now(), False
