"""Asking NetSuite which subsidiaries and accounting books the role sees."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from nsexport.model.errors import IncompleteError, RefusedError, ServerFailedError
from nsexport.model.visibility import NOUNS, LostAccessError, Visibility, check_still_sees
from nsexport.netsuite import deletion_log, sql
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite


def read_visibility(netsuite: NetSuite, known: Visibility) -> Visibility:
    """Returns what the role sees now.

    Raises if that is less than is `known`. A table known to be empty is not asked about.
    """
    tables = [table for table in NOUNS if table not in known or known[table]]
    now = _list_each(netsuite, tables, known)
    remaining = {table: _not_deleted(netsuite, table, known.get(table, {}), seen) for table, seen in now.items()}
    check_still_sees(remaining, now)
    return known | now


def _not_deleted(netsuite: NetSuite, table: str, earlier: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """NetSuite deletes a subsidiary or a book only if nothing refers to it, so no row goes with it."""
    if not (gone := earlier.keys() - now.keys()):
        return earlier
    conditions = [deletion_log.is_of_type(record_type(table)), _is_among(f"{deletion_log.TABLE}.recordid", gone)]
    try:
        entries = netsuite.suiteql(sql.select(["recordid"], deletion_log.TABLE, conditions)).items
    except RefusedError:
        return earlier
    deleted = {entry["recordid"] for entry in entries}
    return {id_: name for id_, name in earlier.items() if id_ not in deleted}


def _is_among(column: str, ids: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(str, sorted(int(Decimal(id_)) for id_ in ids)))})"


def _list_each(netsuite: NetSuite, tables: Sequence[str], known: Visibility) -> Visibility:
    if len(tables) > 1:
        with suppress(RefusedError, ServerFailedError):
            return _list(netsuite, tables)
    now: Visibility = {}
    for table in tables:
        try:
            now |= _list(netsuite, [table])
        except RefusedError:
            # An account without the feature has no such table, and neither has a role without the permission.
            now[table] = {}
        except ServerFailedError as error:
            # A table that has never answered stays unknown, and is asked about again by the next run.
            if table in known:
                raise IncompleteError(
                    f"NetSuite failed to list the table {table!r}, so the role cannot be shown to see all that it "
                    "did. Try again later."
                ) from error
    return now


def _list(netsuite: NetSuite, tables: Sequence[str]) -> Visibility:
    """What a listing lacks is never missed later, so the same statement counts each table."""
    parts = [(f"count of {table}", table, "COUNT(id) AS id", "MAX(name) AS name") for table in tables]
    parts += [(table, table, "id", "name") for table in tables]
    selects = (sql.select([f"{sql.quoted(part)} AS nsx_part", *columns], table) for part, table, *columns in parts)
    query = " UNION ALL ".join(selects)
    # A role that lacks a permission may get no row at all, so only asking again tells that from a wrong page.
    items = netsuite.suiteql(query).items or netsuite.suiteql(query).items
    visibility: Visibility = {}
    for table in tables:
        listed = {item["id"]: item.get("name", "") for item in items if item.get("nsx_part") == table and "id" in item}
        counts = [int(Decimal(item.get("id", 0))) for item in items if item.get("nsx_part") == f"count of {table}"]
        if sum(counts) != len(listed):
            raise IncompleteError(f"NetSuite did not list all that it counts in the table {table!r}. Try again.")
        visibility[table] = listed
    return visibility


def visibility_counts(known: Visibility) -> dict[str, tuple[str, list[str]]]:
    """Returns, by label, the table and conditions of each count that checks `known` inside another statement."""
    counts: dict[str, tuple[str, list[str]]] = {}
    for table, seen in known.items():
        if seen:
            counts |= {f"known {table}": (table, [_is_among("id", seen)]), f"any {table}": (table, [])}
    return counts


def has_changed(netsuite: NetSuite, known: Visibility, counted: Mapping[str, int]) -> bool:
    """`counted` answers `visibility_counts`. Raises if the role saw less."""
    for table, seen in known.items():
        if seen and (shown := counted[f"known {table}"]) < len(seen):
            # The listing raises and names what is lost, unless that was deleted or is back already.
            if len(seen.keys() & read_visibility(netsuite, known)[table].keys()) > shown:
                raise LostAccessError(f"every {NOUNS[table]} that it did")
            return True
    return any(counted[f"any {table}"] > len(seen) for table, seen in known.items() if seen)
