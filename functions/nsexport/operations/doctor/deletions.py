"""The log of deletions: whether the role may read it, and what it calls a type."""

import re

from nsexport.model.errors import RefusedError
from nsexport.netsuite import deletion_log, sql
from nsexport.netsuite.catalog import RecordType, record_type
from nsexport.netsuite.client import NetSuite
from nsexport.operations.doctor.logins import ROLE
from nsexport.operations.doctor.report import Finding, failed, passed, warned
from nsexport.operations.doctor.tables import scope_of, shows_rows

_GRANT = f'Under {ROLE}, give the role "Deleted Records" (Setup, View).'
_CODE_COLUMNS = {"transaction": "type", "item": "itemtype"}


def check_deletions(netsuite: NetSuite, type_: RecordType, *, goes_by_name: bool, in_sync: bool = False) -> Finding:
    """`goes_by_name` is for an export of deletions alone. It has no published ids, so it needs the type's name."""
    log, is_ours = deletion_log.TABLE, deletion_log.is_of_type(type_, asks_table=True)
    try:
        has_entries = shows_rows(netsuite, log)
    except RefusedError as error:
        place = " in each table's `overrides`" if in_sync else ""
        remedy = f'{_GRANT} Or do without deletions: set on = ["created", "updated"]{place}.'
        return failed("deletions_refused", "The role may not read the log of deletions.", remedy, error)
    if not has_entries:
        summary = "The log of deletions shows no entry, which is also how NetSuite answers a role that may not read it."
        return warned("deletions_empty", summary, _GRANT)
    if not goes_by_name:
        return passed("The role may read the log of deletions.")

    unmatched = [sql.unless(is_ours)]
    entries = netsuite.suiteql(sql.select([f"DISTINCT {log}.type", f"{log}.recordtypeid"], log, unmatched)).items
    others = sorted({name for entry in entries for name in entry.values()})
    aliases = _aliases(netsuite, type_)
    if missed := [name for name in others if _letters(name) in aliases]:
        return failed(
            "deletion_names_differ",
            f"The log calls {type_.name!r} {_shown(missed[0])!r}, so nsexport would miss those deletions.",
            'Add "updated" to `on`, so that deletions are known by their ids. Report this as a bug, with --json.',
        )
    if shows_rows(netsuite, log, [is_ours]):
        return passed(f"The log names deletions of {type_.name!r} as nsexport expects.")
    return warned(
        "deletion_names_unconfirmed",
        f"The log has no entry that nsexport takes for {type_.name!r}, so its name there is unconfirmed.",
        "Delete a test record of that type, and ask again. If this warning stays, report it as a bug.",
        f"The log's names: {', '.join(others)}",
    )


def _aliases(netsuite: NetSuite, type_: RecordType) -> set[str]:
    names = [type_.name]
    if column := _CODE_COLUMNS.get(type_.table):
        query = sql.select([f"DISTINCT {type_.table}.{column}"], type_.table, scope_of(type_))
        # Several types of transaction can share a code, and one of them may have it for a name.
        codes = [code for row in netsuite.suiteql(query).items for code in row.values()]
        names += [code for code in codes if type_.member is None or record_type(code.lower()).member is None]
    return set(map(_letters, names))


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _shown(name: str) -> str:
    return re.sub(r"[^\w -]", "?", name, flags=re.ASCII)[:60]
