"""Which subsidiaries and accounting books the role sees. The rows of any other are missing, with no error."""

from contextlib import suppress

from nsexport.model.errors import NsexportError, RefusedError, ServerFailedError
from nsexport.netsuite import sql
from nsexport.netsuite.client import NetSuite

# By table, and then by id: the name. An account without the feature has no such table.
Sight = dict[str, dict[str, str]]

SUBSIDIARIES, BOOKS = "subsidiary", "accountingbook"


def read_sight(netsuite: NetSuite) -> Sight:
    sight: Sight = {SUBSIDIARIES: {}, BOOKS: {}}
    for tables in ([SUBSIDIARIES, BOOKS], [SUBSIDIARIES], [BOOKS]):
        selects = [sql.select([f"{sql.quoted(table)} AS nsx_part", "id", "name"], table) for table in tables]
        with suppress(RefusedError, ServerFailedError):
            for item in netsuite.suiteql(" UNION ALL ".join(selects)).items:
                if item.get("nsx_part") in sight and "id" in item:
                    sight[item["nsx_part"]][item["id"]] = item.get("name", "")
            break
    return sight


def joined(*sights: Sight) -> Sight:
    return {
        table: {id_: name for sight in sights for id_, name in sight.get(table, {}).items()}
        for table in (SUBSIDIARIES, BOOKS)
    }


def check_still_sees(earlier: Sight, now: Sight, export: str) -> None:
    for table, noun in ((SUBSIDIARIES, "subsidiary"), (BOOKS, "accounting book")):
        if gone := sorted(earlier.get(table, {}).keys() - now[table].keys()):
            raise NsexportError(
                f"The role no longer sees the {noun} {earlier[table][gone[0]]!r} ({gone[0]}), so its rows would pass "
                f"for deleted. Restore the role's access or, if that is meant, run `nsexport run {export} --full`."
            )
