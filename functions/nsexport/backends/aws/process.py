from dataclasses import dataclass
from datetime import datetime, timedelta

from nsexport.model.clock import Clock

# No Lambda can see that a command was killed, so its slot has to run out.
_SLOT_KEPT_FOR = timedelta(minutes=30)


@dataclass(frozen=True)
class LambdaProcess:
    id: str
    deadline: datetime

    def is_gone(self, process_id: str) -> bool:
        """One invocation cannot see another, so a lease ends only with its holder's deadline."""
        return False

    def shares_queue_with(self, process_id: str) -> bool:
        return True


@dataclass(frozen=True)
class Onlooker:
    """Stands for the command line beside a stack. It works on no job, and cannot see whether a Lambda lives."""

    clock: Clock
    id = "command line"

    @property
    def deadline(self) -> datetime:
        return self.clock.now() + _SLOT_KEPT_FOR

    def is_gone(self, process_id: str) -> bool:
        return False

    def shares_queue_with(self, process_id: str) -> bool:
        return True
