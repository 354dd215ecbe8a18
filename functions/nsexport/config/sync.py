"""A `[syncs.NAME]` table, which stands for one ordinary export of each of its tables."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, ValidatorFunctionWrapHandler, WrapValidator

from nsexport.config.days import parse_zone
from nsexport.config.faults import Fault
from nsexport.config.feed import Name
from nsexport.config.identifiers import RecordType
from nsexport.config.jobs import Jobs
from nsexport.config.schedule import parse_schedule
from nsexport.config.section import BUILT_ON_FIRST_USE, ONE_OR_MANY, Section, matching
from nsexport.config.spelling import suggest
from nsexport.config.table_sets import TABLE_SETS
from nsexport.registry import SOURCES

# A sync passes these keys on to each of its exports.
PASSED_ON = (
    *("to", "format", "reconcile", "overlap", "keep_snapshots", "page_size", "max_rejected", "keep_retry_data"),
    "start_afresh",
    *Jobs.model_fields,
)
EXPORT_DEFAULTS = {"mode": "delta", "to": ["table"]}
# One invocation of the schedule's function starts them all.
MOST_TABLES = 500
_FIXED = {
    **dict.fromkeys(SOURCES, "is not for a sync, whose sources are its `tables`. Write an [exports.NAME] table."),
    **dict.fromkeys(("schedule", "timezone"), "is the same for all of a sync's tables. Set it on the sync."),
}


_Prefix = Annotated[str, matching(r"[\w-]{0,24}", "a prefix", "Use up to 24 of A-Z, a-z, 0-9, _ and -.")]


def _one_each(written: dict[str, object], validate: ValidatorFunctionWrapHandler) -> object:
    if len(overrides := validate(written)) < len(written):
        raise ValueError("names one table in two spellings. Write it in lower case, here and in each environment.")
    return overrides


class Sync(Section):
    model_config = BUILT_ON_FIRST_USE

    name: Name
    tables: Annotated[tuple[RecordType, ...], ONE_OR_MANY]
    """Sets of tables ("finance", "inventory", "crm"), and tables or record types by name."""
    exclude: Annotated[tuple[RecordType, ...], ONE_OR_MANY] = ()
    """Tables or sets to leave out."""
    prefix: _Prefix = ""
    """Text before each export's name, such as "ns_"."""
    earlier_prefix: _Prefix | None = None
    """The prefix before it was changed, or "" for none. Each export is renamed from the name that it had."""
    enabled: StrictBool = True
    """With false it is left out, as in an environment that should not have it."""
    schedule: Annotated[str, AfterValidator(parse_schedule)] | None = None
    """ "rate(15 minutes)" or "cron(0 6 ? * MON-FRI *)". Without it the sync runs only by hand."""
    timezone: Annotated[str, AfterValidator(parse_zone)] = "UTC"
    """IANA zone of a cron schedule and of a start_date, such as "America/Los_Angeles"."""
    overrides: Annotated[dict[RecordType, dict[str, Any]], WrapValidator(_one_each)] = Field(default_factory=dict)
    """By table: an export's keys, such as overrides.customer = { where = "isinactive = 'F'" }."""

    @property
    def exports(self) -> dict[str, str]:
        """Returns the table of each export, by the export's name."""
        # A table that is named stays when a set that holds it is excluded.
        excluded = _expand(self.exclude).keys() - set(self.tables).difference(self.exclude)
        excluded |= {table for table, keys in self.overrides.items() if keys.get("enabled") is False}
        return {self.prefix + table: table for table in _expand(self.tables) if table not in excluded}

    def faults(self) -> Iterator[Fault]:
        included = _expand(self.tables)
        for table in self.exclude:
            if table not in included and table not in TABLE_SETS:
                yield Fault(("exclude",), f"{table!r} is not one of the sync's tables. {suggest(table, included)}")
        for table, keys in self.overrides.items():
            if table not in included:
                yield Fault(("overrides", table), f"is not one of the sync's tables. {suggest(table, included)}")
            yield from (Fault(("overrides", table, key), _FIXED[key]) for key in keys if key in _FIXED)
            if str(keys.get("mode")).strip().lower() in ("once", "limit"):
                yield Fault(("overrides", table, "mode"), 'keeps no copy of the table. Use "delta" or "all".')
        if self.earlier_prefix == self.prefix:
            yield Fault(("earlier_prefix",), "is the same as `prefix`. Give the one that the sync had, or remove it.")
        if not self.exports:
            yield Fault(("tables",), 'leaves no table to export. Name some, such as tables = ["finance"].')
        elif len(self.exports) > MOST_TABLES:
            yield Fault(("tables",), f"names over {MOST_TABLES} tables. Divide them among several syncs.")


def _expand(names: Iterable[str]) -> dict[str, None]:
    return dict.fromkeys(table for name in names for table in TABLE_SETS.get(name, (name,)))
