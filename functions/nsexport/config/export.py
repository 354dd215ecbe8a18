from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from nsexport.config.days import parse_day, parse_zone
from nsexport.config.durations import duration_between
from nsexport.config.feed import Feed
from nsexport.config.identifiers import ColumnNames, ColumnTypes, RecordType
from nsexport.config.schedule import parse_schedule
from nsexport.config.searches import ExportedField, SearchId
from nsexport.config.section import ANY_CASE, BUILT_ON_FIRST_USE, ONE_OR_MANY, between, some_of
from nsexport.config.suiteql_text import clean_condition, clean_query
from nsexport.config.user_code import Function, Options, Secrets
from nsexport.registry import SOURCES

Mode = Literal["all", "delta", "once", "limit"]

_Change = Annotated[Literal["created", "updated", "deleted"], ANY_CASE]


class Export(Feed):
    # A registered source needs no field here. `TableReader` refuses every other unknown key.
    model_config = BUILT_ON_FIRST_USE | ConfigDict(extra="allow")

    record: RecordType | None = None
    """Source: a record type or table, such as "customer" or "customrecord_rate"."""
    query: Annotated[str, AfterValidator(clean_query)] | None = None
    """Source: your own SuiteQL, as one SELECT."""
    # This precedes the keys that name columns, since their validators treat a search's labels differently.
    saved_search: SearchId | None = None
    """Source: a saved search, by its ID, such as "customsearch_open_orders", or its internal id."""
    search_type: RecordType | None = None
    """With saved_search: its record type, such as "transaction". SOAP needs it."""
    api: Annotated[Literal["restlet", "soap"], ANY_CASE] = "restlet"
    """With saved_search: how NetSuite is asked."""
    group_rows: StrictBool = False
    """With saved_search: make one record of all rows of an internal id."""
    loader: Function | None = None
    """Source: your own Python, from this file's folder, such as "loaders/rates.py:load"."""
    partitioner: Function | None = None
    """With loader: a function that splits the load into parallel jobs."""
    options: Options = Field(default_factory=dict)
    """With loader: any table, which the loader and the partitioner get."""
    secrets: Secrets = Field(default_factory=dict)
    """With loader: the name or ARN of each secret that it reads, under a name of your choice."""
    mode: Annotated[Mode, ANY_CASE] = "all"
    """ "all" reads every row each time, "delta" what changed, "once" what is not ticked, "limit" a few rows."""
    columns: ColumnNames | None = None
    """With record: plain column names. By default all."""
    where: Annotated[str, AfterValidator(clean_condition)] | None = None
    """With record: a SuiteQL condition."""
    key: ColumnNames | None = None
    """The column or columns that identify a row. By default the record type's, else id."""
    date_field: ColumnNames | None = None
    """The stamp that a delta follows; of several, the latest counts. A delta of a query needs it."""
    on: Annotated[tuple[_Change, ...], ONE_OR_MANY, some_of(("created", "updated", "deleted"))] | None = None
    """With delta: which changes to follow. By default all that the source can tell."""
    start_date: Annotated[date, BeforeValidator(parse_day)] | None = None
    """With delta: the first day, such as 2026-01-31. By default the whole history."""
    timezone: Annotated[str, AfterValidator(parse_zone)] = "UTC"
    """IANA zone of start_date and of a cron schedule, such as "America/Los_Angeles"."""
    overlap: Annotated[timedelta, duration_between("0s", "7d")] = timedelta(minutes=5)
    """With delta: how far each run looks back for rows that showed up late, such as "5m"."""
    reconcile: Annotated[timedelta | Literal["off"], duration_between("1s", "365d", or_off=True)] = timedelta(days=7)
    """With delta: within how long every row is compared with NetSuite, such as "7d"; or "off"."""
    page_size: Annotated[StrictInt, between(1, 1000)] = 1000
    """Rows a request."""
    limit: Annotated[StrictInt, between(1, 100)] = 1
    """With the mode "limit": how many rows."""
    exported_field: ExportedField | None = None
    """With the mode "once": the custom checkbox to tick, such as "custbody_exported"."""
    max_records: Annotated[StrictInt, between(1, 1_000_000)] = 10_000
    """With the mode "once": the most that a first run may tick."""
    schedule: Annotated[str, AfterValidator(parse_schedule)] | None = None
    """ "rate(15 minutes)" or "cron(0 6 ? * MON-FRI *)". Without it the export runs only by hand."""
    verify_schedule: Annotated[str, AfterValidator(parse_schedule)] | None = None
    """When the stack compares the export with NetSuite; written like schedule."""
    verify_sums: ColumnNames | None = None
    """Integer or decimal columns that `verify` also sums."""
    column_types: ColumnTypes = Field(default_factory=dict)
    """By column: text, integer, decimal, decimal(p,s), boolean, date, timestamp or json."""
    allow_empty: StrictBool = False
    """Accept a source that had rows and now shows none."""
    # No file sets these two. An optional export is one of a set's tables, which an account may lack.
    sync: str | None = None
    is_optional: bool = False

    @property
    def source(self) -> str:
        return next((key for key, value in self if key in SOURCES and value is not None), "")

    @property
    def source_setting(self) -> Any:
        """Returns the value of the source's key, as it was written. It is None if that key is a field."""
        return (self.model_extra or {}).get(self.source)

    @property
    def loads_a_log(self) -> bool:
        """A loader's delta without a key only appends rows, so it has no current state."""
        return bool(self.loader) and self.mode == "delta" and not self.key

    @property
    def published_mode(self) -> Mode:
        return self.mode

    @property
    def starts_at(self) -> datetime | None:
        return None if self.start_date is None else self.start_of(self.start_date)

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time.min, ZoneInfo(self.timezone)).astimezone(UTC)


class Sampled(Export):
    """This export in the mode "limit", standing in for one of another mode."""

    stands_for: Mode

    @classmethod
    def of(cls, export: Export, limit: int) -> "Sampled":
        settings: dict[str, Any] = dict(export, mode="limit", limit=limit, stands_for=export.mode)
        return cls.model_construct(**settings)

    @property
    def published_mode(self) -> Mode:
        return self.stands_for
