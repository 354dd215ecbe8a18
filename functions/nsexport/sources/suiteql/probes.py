"""No call describes a SuiteQL table, so its columns are found by asking for them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nsexport.model.errors import IncompleteError, RefusedError, ServerFailedError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite
from nsexport.sources.suiteql.relation import Relation

# These values were met, by column. A reply leaves null columns out, so a sample shows only some of them.
Values = dict[str, set[str]]

SAMPLED_ROWS = 1000


class Trial(NamedTuple):
    accepted: Sequence[str] = ()
    refused: Sequence[str] = ()
    left: Sequence[Sequence[str]] = ()


def sample_all(netsuite: NetSuite, relation: Relation) -> tuple[Values, bool]:
    """Also tells whether the rows were so large that the sample has fewer than usual."""
    query = sql.select([relation.star], relation.table, [*relation.scope, f"ROWNUM <= {SAMPLED_ROWS}"])
    page = netsuite.suiteql_that_fits(query, shape=query)
    if relation.key_is_sure and any(name not in item for item in page.items for name in relation.key):
        raise IncompleteError("NetSuite answered with rows that have no key, so they cannot be the ones asked for.")
    return _by_name(relation, page.items), page.has_more


def sample_of(
    netsuite: NetSuite, relation: Relation, names: Sequence[str], *, with_values: bool = False, rows: int = 100
) -> Values:
    columns = [relation.column(name) for name in names]
    has_value = [sql.any_of(f"{column} IS NOT NULL" for column in columns)] if with_values else []
    query = sql.select(columns, relation.table, [*relation.scope, *has_value, f"ROWNUM <= {rows}"])
    return _by_name(relation, netsuite.suiteql_that_fits(query, shape=query).items)


def try_selecting(netsuite: NetSuite, relation: Relation, names: Sequence[str]) -> None:
    selected = [relation.column(name) for name in names] or ["1 AS nsx_found"]
    netsuite.suiteql(sql.select(selected, relation.table, [*relation.scope, "ROWNUM <= 1"]))


def try_group(netsuite: NetSuite, relation: Relation, names: Sequence[str]) -> Trial:
    """NetSuite names only the first column that it refuses, and none of those that make it answer 500."""
    try:
        try_selecting(netsuite, relation, names)
    except (RefusedError, ServerFailedError) as error:
        if culprit := next((name for name in _quoted_in(error) if name in names and name != relation.table), None):
            others = [name for name in names if name != culprit]
            return Trial(refused=[culprit], left=[others] if others else [])
        if len(names) > 1:
            return Trial(left=halves(names))
        # Unless the table alone still works, the column is not what failed.
        try_selecting(netsuite, relation, ())
        return Trial(refused=names)
    return Trial(accepted=names)


def halves(names: Sequence[str]) -> list[Sequence[str]]:
    return [half for half in (names[: len(names) // 2], names[len(names) // 2 :]) if half]


def spread(groups: Sequence[Sequence[str]], width: int) -> list[Sequence[str]]:
    """A request finds one refused name at most, so the largest groups are halved until they fill a round."""
    result = list(groups)
    while 0 < len(result) < width and len(largest := max(result, key=len)) > 1:
        result.remove(largest)
        result += halves(largest)
    return result


def _by_name(relation: Relation, items: Sequence[dict[str, str]]) -> Values:
    labels = {sql_name: name for name, sql_name in relation.sql_names.items()}
    names = dict.fromkeys(name for item in items for name in item)
    return {labels.get(name, name): {item[name] for item in items if name in item} for name in names}


def _quoted_in(error: Exception) -> list[str]:
    # A name stays in quotes in every language.
    return re.findall(r"'(?:\w+\.)?(\w+)'", error.detail.lower()) if isinstance(error, RefusedError) else []
