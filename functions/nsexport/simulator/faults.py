"""The ways in which the simulated account can misbehave. docs/internals/simulator.md describes each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from typing import Any, Literal


class Outcome(Enum):
    THROTTLE = auto()
    SERVER_ERROR = auto()
    BAD_GATEWAY = auto()
    MAINTENANCE = auto()
    CUT_OFF = auto()
    RESET = auto()
    SHORT_PAGE = auto()
    EMPTY_PAGE = auto()
    IGNORE_CURSOR = auto()
    REFUSE_LOGIN = auto()
    JAVA_ERROR = auto()


@dataclass(frozen=True)
class Call:
    """`query` is SuiteQL. `action` is the RESTlet's action, the SOAP operation or "patch". `body` is JSON."""

    path: str
    query: str | None
    action: str | None = None
    search: str | None = None
    body: dict[str, Any] | None = None


@dataclass(slots=True)
class Faults:
    cap: int = 100_000
    cap_style: Literal["silent", "has_more", "total"] = "silent"
    hidden_tables: set[str] = field(default_factory=set)
    hidden_subsidiaries: set[int] = field(default_factory=set)
    hidden_books: set[int] = field(default_factory=set)
    barred_tables: set[str] = field(default_factory=set)
    poisoned_columns: set[str] = field(default_factory=set)
    star_omits: set[str] = field(default_factory=set)
    missing_columns: set[str] = field(default_factory=set)
    custom_times_are_dates: bool = False
    bad_conversion_is_500: bool = False
    deletion_zone: str | None = None
    expose_zoned_deletion_time: bool = False
    strange_deletion_names: bool = False
    refuse_metadata: bool = False
    refuse_rest: bool = False
    record_api_shift: timedelta = timedelta(0)
    refuse_logins: bool = False
    language: str | None = None
    foreign_slots: int = 0
    refuse_count_star: bool = False
    refuse_double_nesting: bool = False
    refuse_group_by: bool = False
    rownum_before_sort: bool = False
    drop_zone_alias: bool = False
    wide_select_is_empty: bool = False
    foreign_item_columns_drop_rows: bool = False
    ambiguous_hour_reads_early: bool = False
    upper_case_keys: bool = False
    half_characters: bool = False
    expires_in_as_text: bool = False
    token_lifetime: int = 3600
    refuse_restlet_scope: bool = False
    restlet_missing: bool = False
    restlet_version: int = 1
    restlet_hides_types: bool = False
    restlet_pages_per_call: int = 100
    short_search_pages: bool = False
    soap_hidden_fields: set[str] = field(default_factory=set)
    locked_records: set[tuple[str, int]] = field(default_factory=set)
    refuse_writes: bool = False
    intercept: Callable[[Call], Outcome | None] | None = None
    outage: Outcome | None = None
