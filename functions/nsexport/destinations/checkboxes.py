from collections.abc import Callable
from dataclasses import dataclass

from nsexport.destinations.links import fill, netsuite_page
from nsexport.model.ticks import Tick
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.moment import read_moment

# The Record API knows these only as customers.
_API_TYPES = {"lead": "customer", "prospect": "customer"}


@dataclass(frozen=True)
class RecordApiCheckboxes:
    account: str
    connect: Callable[[], NetSuite]

    def log_in(self) -> None:
        read_moment(self.connect())

    def tick(self, tick: Tick) -> None:
        self.connect().tick(_API_TYPES.get(tick.record_type, tick.record_type), tick.record_id, tick.field)

    def link(self, tick: Tick) -> str | None:
        page = netsuite_page(self.account, tick.record_type)
        return page and fill(page, {"id": tick.record_id})
