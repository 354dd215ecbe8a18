from datetime import datetime
from typing import Protocol, runtime_checkable

from nsexport.model.source import Memory, SourcePlan
from nsexport.model.stored import Stored


class Repair(Stored):
    """What a comparison found, by `_key`. Each is read again, and deleted only if the source then lacks it too."""

    fetch: list[str] = []
    # Gone from NetSuite, and merely outside `where`.
    gone: list[str] = []
    left: list[str] = []
    # For lines: the records that they belong to.
    parents: list[int] = []


@runtime_checkable
class Repairable(Protocol):
    def plan_repair(self, repair: Repair, memory: Memory, now: datetime) -> SourcePlan: ...
