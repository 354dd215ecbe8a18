from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

from pydantic import Field

from nsexport.model.request import Window
from nsexport.model.stored import Part
from nsexport.model.visibility import Visibility
from nsexport.netsuite.catalog import RecordType
from nsexport.netsuite.metadata import CustomFields, Types
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.tracking import Tracking

_REFUSAL_HOLDS_FOR = timedelta(days=1)

# Each bucket has the number of its rows and the sum of their hashes, or None if a hash covers only part of its row.
BucketSums = dict[int, tuple[int, int] | None]


class Checksum(Part):
    through: int | None
    rows: int
    total: int
    # The run that took this sum then read some of the range.
    was_read: bool = True


class Checksums(Part):
    """Holds the sum of the rows' hashes in each range of the leading column, and that column's highest value."""

    ranges: list[Checksum]
    highest: int

    @property
    def cuts(self) -> list[int]:
        return [one.through for one in self.ranges if one.through is not None]


class OverlapSums(Part):
    """A run took these sums of the rows in the window, and then set out to read `rows_to_read` rows in all."""

    window: Window
    buckets: BucketSums
    rows_to_read: int


class SchemaNotes(Part):
    """Holds what has been learnt about a source's columns. It is kept from run to run."""

    names: list[str] = []
    withheld: list[str] = []
    # The key is empty where the rows have no usable one, and None in the first release's state.
    key: list[str] | None = None
    timestamps: list[str] = Field(default=[], alias="stamps")
    # Types are never forgotten, so that a refused metadata call cannot turn a known type into text.
    types: dict[str, str] = {}
    # A star brought these columns when this run was planned. Any other is asked for by name.
    starred: list[str] = []
    # The catalog takes these for checkboxes, and they hold other letters.
    lettered: list[str] = []
    # Metadata names these and SuiteQL refused them. They are asked for again in this order.
    unselectable: list[str] = []
    # These are of the tables that the user's SQL names, those that may not turn empty.
    tables_with_rows: list[str] = []
    log_had_rows: bool = False
    # These tell whether the log's zoned time can be selected, once that was asked, and whether this window uses it.
    log_has_zone: bool | None = None
    log_window_is_exact: bool = False
    # This run reads the log in this window, which may join up with that of the run before.
    log_window: Window | None = None
    log_is_continued: bool = False
    # These repeat what this run's request said of the index.
    had_index: bool = False
    index_is_partial: bool = False
    index_from: datetime | None = None
    custom_fields_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    rows: int | None = None
    visibility: Visibility = Field(default={}, alias="sight")
    learnt_at: datetime | None = None
    checksums: Checksums | None = None
    checksums_refused_at: datetime | None = None
    overlap_sums: OverlapSums | None = None

    def may_ask_for_checksums(self, now: datetime) -> bool:
        return self.checksums_refused_at is None or now - self.checksums_refused_at >= _REFUSAL_HOLDS_FOR


@dataclass(frozen=True)
class Expectation:
    """Holds what the catalog and the metadata say of a source's columns, before any is asked for."""

    # These are types by their authority: a custom field's definition, the catalog, and the Record API's schema.
    defined: Mapping[str, str] = field(default_factory=dict)
    listed: Mapping[str, str] = field(default_factory=dict)
    hinted: Mapping[str, str] = field(default_factory=dict)
    # A star would not show these, so NetSuite is asked about each.
    unstarred: Sequence[str] = ()
    # These may be columns. One that NetSuite refuses is asked for again only in its turn.
    custom: Sequence[str] = ()
    standard: Sequence[str] = ()


class Selectable(Protocol):
    """This is a table or a query."""

    @property
    def relation(self) -> Relation:
        """Its key may turn out not to exist, or not to identify a row."""

    @property
    def tracking(self) -> Tracking: ...

    @property
    def takes_every_column(self) -> bool: ...

    @property
    def named(self) -> Sequence[str]: ...

    @property
    def is_all_named(self) -> bool: ...

    @property
    def custom_field_owners(self) -> Sequence[RecordType]: ...

    def schemas_needed(self, custom_fields: CustomFields | None) -> Sequence[str]:
        """Returns the record types whose Record API schema could add a name or a type."""

    def expect(self, custom_fields: CustomFields | None, schemas: Mapping[str, Types | None]) -> Expectation: ...


def merge_types(*layers: Mapping[str, str | None] | None) -> dict[str, str]:
    """Later layers win where they know a type."""
    return {name: type_ for layer in layers for name, type_ in (layer or {}).items() if type_}
