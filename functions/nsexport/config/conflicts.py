"""Keys of an export that make no sense together.

They are judged on the table as written. pydantic would skip a model's validator once any field is bad, and it stops at
a field's first fault.
"""

from collections.abc import Iterator, Mapping
from typing import get_args

from nsexport.config.export import Mode
from nsexport.config.faults import Fault
from nsexport.config.section import fold_case
from nsexport.config.spelling import listed
from nsexport.registry import SOURCES

MODE_OF_KEY = {
    "limit": "limit",
    **dict.fromkeys(("start_date", "overlap", "on", "reconcile"), "delta"),
    **dict.fromkeys(("exported_field", "max_records"), "once"),
}
_SOURCE_OF_KEY = {
    **dict.fromkeys(("partitioner", "options", "secrets"), "loader"),
    **dict.fromkeys(("search_type", "api", "group_rows"), "saved_search"),
}
_PLACE_OF_KEY = {
    "query": {"columns": "the query's SELECT list", "where": "the query's WHERE clause"},
    "saved_search": {"columns": "the search's Results", "where": "the search's Criteria"},
}
_LEFT_TO_LOADERS = ("columns", "where", "on", "start_date", "overlap")


def find_conflicts(table: Mapping[str, object]) -> Iterator[Fault]:
    sources = [key for key in SOURCES if key in table]
    source = sources[0] if len(sources) == 1 else None
    if source:
        yield from _source_conflicts(table, source)
    elif sources:
        yield Fault((), f"has two sources, `{sources[0]}` and `{sources[1]}`. Keep exactly one.")
    else:
        others = listed((f"`{key}`" for key in SOURCES if key != "record"), "or")
        yield Fault((), f'has no source. Add `record`, such as record = "customer", or {others}.')
    if (mode := fold_case(table.get("mode", "all"))) in get_args(Mode):
        yield from _mode_conflicts(table, mode, source)


def _source_conflicts(table: Mapping[str, object], source: str) -> Iterator[Fault]:
    for key in table:
        if _SOURCE_OF_KEY.get(key, source) != source:
            yield Fault((key,), f"goes with `{_SOURCE_OF_KEY[key]}`, not with `{source}`. Remove it.")
        elif source == "loader" and key in _LEFT_TO_LOADERS:
            yield Fault((key,), "has no effect on a `loader`, which picks its own rows. Pass it in `options`.")
        elif source == "loader" and key == "reconcile":
            yield Fault((key,), "has no effect on a `loader`, which only its own code can read again. Remove it.")
        elif place := _PLACE_OF_KEY.get(source, {}).get(key):
            yield Fault((key,), f"goes with `record`, not with `{source}`. Move it into {place}.")
    if source == "saved_search":
        if fold_case(table.get("api")) == "soap" and "search_type" not in table:
            yield Fault(
                ("search_type",), 'is missing, and SOAP needs it. Give the search\'s type, such as "transaction".'
            )
        if table.get("group_rows") is True and "key" in table:
            yield Fault(("key",), "has no effect with `group_rows`, which groups by internal id. Remove it.")


def _mode_conflicts(table: Mapping[str, object], mode: object, source: str | None) -> Iterator[Fault]:
    for key, its_mode in MODE_OF_KEY.items():
        if key in table and mode != its_mode:
            yield Fault((key,), f'has no effect in mode "{mode}". Set mode = "{its_mode}", or remove `{key}`.')
    if mode == "delta" and source == "query" and "date_field" not in table:
        yield Fault(
            ("date_field",),
            "is missing, and a delta of a `query` has to know which timestamp to follow. "
            'Name a column that the query selects, such as date_field = "lastmodifieddate".',
        )
    if mode == "once" and source not in ("record", "saved_search", None):
        yield Fault(("mode",), f'"once" ticks records, and a `{source}` has none. Use `record` or `saved_search`.')
    elif mode == "once" and "exported_field" not in table:
        yield Fault(
            ("exported_field",), 'is missing, and "once" needs a checkbox to tick, such as "custbody_exported".'
        )
