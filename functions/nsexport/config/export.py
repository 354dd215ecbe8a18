from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from nsexport.config.days import parse_day, parse_zone
from nsexport.config.durations import duration_between
from nsexport.config.feed import Feed
from nsexport.config.identifiers import ColumnNames, ColumnTypes, RecordType
from nsexport.config.schedule import parse_schedule
from nsexport.config.searches import ExportedField, SearchId
from nsexport.config.section import ANY_CASE, ONE_OR_MANY, between, some_of
from nsexport.config.suiteql_text import clean_condition, clean_query
from nsexport.config.user_code import Function, Options, Secrets

Mode = Literal["all", "delta", "once", "limit"]

_Change = Annotated[Literal["created", "updated", "deleted"], ANY_CASE]


class Export(Feed):
    record: RecordType | None = None
    query: Annotated[str, AfterValidator(clean_query)] | None = None
    # Before the keys that name columns, which read the labels of these two by other rules.
    saved_search: SearchId | None = None
    search_type: RecordType | None = None
    api: Annotated[Literal["restlet", "soap"], ANY_CASE] = "restlet"
    group_rows: StrictBool = False
    loader: Function | None = None
    partitioner: Function | None = None
    options: Options = Field(default_factory=dict)
    secrets: Secrets = Field(default_factory=dict)
    mode: Annotated[Mode, ANY_CASE] = "all"
    columns: ColumnNames | None = None
    where: Annotated[str, AfterValidator(clean_condition)] | None = None
    key: ColumnNames | None = None
    date_field: ColumnNames | None = None
    # None is all that the source can tell.
    on: Annotated[tuple[_Change, ...], ONE_OR_MANY, some_of("created", "updated", "deleted")] | None = None
    start_date: Annotated[date, BeforeValidator(parse_day)] | None = None
    timezone: Annotated[str, AfterValidator(parse_zone)] = "UTC"
    overlap: Annotated[timedelta, duration_between("0s", "7d")] = timedelta(minutes=5)
    page_size: Annotated[StrictInt, between(1, 1000)] = 1000
    limit: Annotated[StrictInt, between(1, 100)] = 1
    exported_field: ExportedField | None = None
    max_records: Annotated[StrictInt, between(1, 1_000_000)] = 10_000
    schedule: Annotated[str, AfterValidator(parse_schedule)] | None = None
    verify_schedule: Annotated[str, AfterValidator(parse_schedule)] | None = None
    verify_sums: ColumnNames | None = None
    column_types: ColumnTypes = Field(default_factory=dict)
    allow_empty: StrictBool = False

    @property
    def published_mode(self) -> Mode:
        return self.mode

    @property
    def starts_at(self) -> datetime | None:
        return None if self.start_date is None else self.start_of(self.start_date)

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time.min, ZoneInfo(self.timezone)).astimezone(UTC)


class Sampled(Export):
    """An export in the mode "limit", standing in for one of another mode."""

    stands_for: Mode

    @classmethod
    def of(cls, export: Export, limit: int) -> "Sampled":
        settings: dict[str, Any] = dict(export, mode="limit", limit=limit, stands_for=export.mode)
        return cls.model_construct(**settings)

    @property
    def published_mode(self) -> Mode:
        return self.stands_for
