from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nsexport.config import Feed
from nsexport.jobs.borrowing import in_slot
from nsexport.model.source import LogLevel
from nsexport.pipeline.runtime import Runtime

Result = TypeVar("Result")


class Visitor:
    """Hosts a source that is read outside any run. It obeys the slots as a job does."""

    is_run = False
    partition_number = 1

    def __init__(self, runtime: Runtime, feed: Feed, log: Callable[[LogLevel, str], None] | None = None) -> None:
        self._runtime, self._name, self._log = runtime, feed.name, log
        self.started_at = runtime.clock.now()
        self._ends_at = self.started_at + feed.jobs.stuck_after
        self._findings: dict[str, Any] = {}

    def is_overdue(self) -> bool:
        return self._runtime.clock.now() >= self._ends_at

    def log(self, level: LogLevel, message: str) -> None:
        if self._log:
            self._log(level, message)

    def may_continue(self) -> bool:
        return True

    def shared(self, topic: str, ask: Callable[[], Any]) -> Any:
        return ask()

    def recall(self, topic: str) -> Any:
        return self._findings.get(topic)

    def remember(self, topic: str, findings: Any) -> None:
        self._findings[topic] = findings

    def at_once(self, calls: Sequence[Callable[[], None]]) -> None:
        for call in calls:
            call()

    def in_slot(self, call: Callable[[], Result]) -> Result:
        return in_slot(self._runtime, self._name, call, self.is_overdue)
