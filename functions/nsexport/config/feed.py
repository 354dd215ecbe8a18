from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt
from pydantic_core import PydanticKnownError

from nsexport.config.durations import duration_between
from nsexport.config.http import Http
from nsexport.config.jobs import Jobs
from nsexport.config.links import parse_link
from nsexport.config.rename import Rename
from nsexport.config.section import ANY_CASE, ONE_OR_MANY, Section, between, matching, some_of
from nsexport.config.spelling import listed
from nsexport.config.user_code import Function
from nsexport.registry import DESTINATIONS


def _registered(name: object) -> str:
    if not isinstance(name, str) or name not in DESTINATIONS:
        raise PydanticKnownError("literal_error", {"expected": listed(map(repr, DESTINATIONS), "or")})
    return name


# With the stack's name, a feed's name has to fit the 64 characters of an EventBridge schedule name.
Name = Annotated[
    str,
    matching(r"[\w-]{1,48}", "a name for an export, a sync or a listener", "Use 1 to 48 of A-Z, a-z, 0-9, _ and -."),
]
_Destination = Annotated[
    str,
    Field(json_schema_extra=lambda shape: shape.update(enum=[*DESTINATIONS])),
    BeforeValidator(_registered),
    ANY_CASE,
]
_REJECTED_OF_LOADER = 100


class Feed(Section):
    """What exports and listeners share: a name, and how their rows are published."""

    name: Name
    to: Annotated[tuple[_Destination, ...], ONE_OR_MANY, some_of(DESTINATIONS)] = ("files",)
    """Destinations: any of "table", "files", "events" and "http"."""
    http: Http | None = None
    """With "http": { url = "https://...", secret = "NAME" }, and optionally a rate."""
    format: Annotated[Literal["jsonl", "parquet"], ANY_CASE] = "jsonl"
    """Format of the files."""
    keep_snapshots: Annotated[timedelta, duration_between("1s", "365d")] = timedelta(days=7)
    """With "table": how long a replaced snapshot, and so a deleted record, is kept."""
    rename: Rename = Field(default_factory=dict)
    """New column names, such as { entityid = "Name" }."""
    transform: Function | None = None
    """Your Python function over each record, such as "transforms/tidy.py:tidy"."""
    # One job stores its problems within one Lambda invocation.
    max_rejected: Annotated[StrictInt, between(0, 10_000)] | None = None
    """How many bad rows a run may leave as problems. By default 0; a loader 100; a listener any."""
    link: Annotated[str, AfterValidator(parse_link)] | None = None
    """A record's address in events and problems, with {{column}} for a value. By default NetSuite's page."""
    keep_retry_data: StrictBool = True
    """Whether a stored problem keeps the record's data."""
    enabled: StrictBool = True
    """With false it is left out, as in an environment that should not have it."""
    renamed_from: Annotated[tuple[Name, ...], ONE_OR_MANY] = ()
    """Its earlier name, whose watermark, problems and event ids it carries on."""
    start_afresh: StrictBool = False
    """Run it as a new one, though it has the definition of one that was removed."""
    # This is `[jobs]`, overridden by the same keys in the feed's own table.
    jobs: Jobs = Jobs()

    @property
    def functions(self) -> dict[str, str]:
        return {key: name for key in ("loader", "partitioner", "transform") if (name := getattr(self, key, None))}

    @property
    def sends_events(self) -> bool:
        return "events" in self.to or "http" in self.to

    @property
    def writes_parquet(self) -> bool:
        return self.format == "parquet" and "files" in self.to

    @property
    def most_rejected(self) -> int:
        if self.max_rejected is None:
            return _REJECTED_OF_LOADER if "loader" in self.functions else 0
        return self.max_rejected
