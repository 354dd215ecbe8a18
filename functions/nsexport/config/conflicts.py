"""Keys of an export that make no sense together. Judged on the table as written, so a bad value hides none of them."""

from collections.abc import Iterator, Mapping
from typing import get_args

from nsexport.config.export import Mode
from nsexport.config.faults import Fault
from nsexport.config.section import fold_case

_MODE_OF_KEY = {"limit": "limit", "start_date": "delta", "overlap": "delta", "on": "delta"}
_CLAUSE_OF_KEY = {"columns": "SELECT list", "where": "WHERE clause"}
_SOURCES = ("record", "query", "loader")
_OF_LOADERS = ("partitioner", "options", "secrets")
_LEFT_TO_LOADERS = ("columns", "where", "on", "start_date", "overlap")


def find_conflicts(table: Mapping[str, object]) -> Iterator[Fault]:
    yield from _source_conflicts(table)
    mode = fold_case(table.get("mode", "all"))
    if mode not in get_args(Mode):
        return
    for key, its_mode in _MODE_OF_KEY.items():
        if key in table and mode != its_mode:
            yield Fault((key,), f'has no effect in mode "{mode}". Set mode = "{its_mode}", or remove `{key}`.')
    if mode == "delta" and "query" in table and "record" not in table and "date_field" not in table:
        yield Fault(
            ("date_field",),
            "is missing, and a delta of a `query` has to know which stamp to follow. "
            'Name a column that the query selects, such as date_field = "lastmodifieddate".',
        )


def _source_conflicts(table: Mapping[str, object]) -> Iterator[Fault]:
    sources = [key for key in _SOURCES if key in table]
    if sources and "loader" not in sources:
        for key in filter(table.__contains__, _OF_LOADERS):
            yield Fault((key,), f"goes with `loader`, not with `{sources[0]}`. Remove it.")
    if len(sources) > 1:
        yield Fault((), f"has two sources, `{sources[0]}` and `{sources[1]}`. Keep exactly one.")
    elif "loader" in table:
        for key in filter(table.__contains__, _LEFT_TO_LOADERS):
            yield Fault((key,), "has no effect on a `loader`, which picks its own rows. Pass it in `options`.")
    elif "query" in table:
        for key, clause in _CLAUSE_OF_KEY.items():
            if key in table:
                yield Fault((key,), f"goes with `record`, not with `query`. Move it into the query's {clause}.")
    elif "record" not in table:
        yield Fault((), 'has no source. Add `record`, such as record = "customer", a SuiteQL `query` or a `loader`.')
