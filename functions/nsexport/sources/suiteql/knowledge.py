from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from pydantic import BaseModel

from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import Types
from nsexport.netsuite.sight import Sight
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.tracking import Tracking


class Knowledge(BaseModel):
    """What has been learnt about a source's columns. It is kept from run to run."""

    # The columns that come out, in order.
    names: list[str] = []
    # The stamps that exist.
    stamps: list[str] = []
    # Never forgotten, so that a refused metadata call cannot turn a known type into text.
    types: dict[str, str] = {}
    # Named by metadata, and refused by SuiteQL. Finding each one costs a request.
    unselectable: list[str] = []
    # Of the tables that the user's SQL names, those that may not turn empty.
    tables_with_rows: list[str] = []
    log_had_rows: bool = False
    # Whether the engine keeps an index of the published keys from this run on, and whether it did before it.
    keeps_index: bool = False
    had_index: bool = False
    custom_fields_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    # Of the latest full load, and what the role has seen since a person asked for one.
    rows: int | None = None
    sight: Sight = {}
    learnt_at: datetime | None = None


class Subject(Protocol):
    """A table or a query."""

    @property
    def relation(self) -> Relation: ...

    @property
    def tracking(self) -> Tracking: ...

    @property
    def takes_every_column(self) -> bool: ...

    @property
    def first_questions(self) -> Sequence[Callable[[NetSuite], object]]:
        """What `custom_fields` and `describe` will ask, whatever the answers."""

    def custom_fields(self, netsuite: NetSuite) -> Types | None: ...

    def describe(self, netsuite: NetSuite, known: Knowledge, custom_fields: Types | None) -> Knowledge: ...


def merge_types(*layers: Mapping[str, str | None] | None) -> dict[str, str]:
    """Later layers win where they know a type."""
    return {name: type_ for layer in layers for name, type_ in (layer or {}).items() if type_}
