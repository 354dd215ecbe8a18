"""What there is to export. The models are what `discover --json` prints."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, TypeAdapter, ValidationError

from nsexport.config import Config, Export
from nsexport.config.identifiers import RecordType
from nsexport.config.record_types import ITEM_TYPES
from nsexport.config.searches import SearchId
from nsexport.model.columns import withheld_note
from nsexport.model.errors import NsexportError, RefusedError, ServerFailedError, UsageError
from nsexport.model.request import Full, Window
from nsexport.model.source import SchemaCache
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import MAIN_TABLES, record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.searches.catalog import type_of
from nsexport.netsuite.searches.restlet import RestletSearches
from nsexport.operations.asking import Asker
from nsexport.operations.custom_sync import sync_block
from nsexport.operations.outside_runs import Visitor
from nsexport.pipeline.protocols import open_source
from nsexport.sources.suiteql.schema_notes import SchemaNotes
from nsexport.suitescript.outbox import OUTBOX_RECORD

_TABLES_AT_ONCE = 20
_CUSTOM_LISTINGS = ("customrecordtype", "customlist")
_CUSTOM_PREFIXES = ("customrecord", "customlist")


class ReadableType(BaseModel):
    name: str
    table: str
    # NetSuite may show no rows, and no error, to a role that lacks a permission.
    shows_rows: bool


class Types(BaseModel):
    record_types: list[ReadableType]
    # This is a sync of the custom records and lists, or None if the file's syncs lack none.
    block: str | None
    warnings: list[str]


class FoundColumn(BaseModel):
    name: str
    # This is None where no metadata gives it. Such a column is exported as text.
    type: str | None


class Described(BaseModel):
    name: str
    columns: list[FoundColumn]
    block: str


def readable_types(netsuite: NetSuite, configs: Sequence[Config]) -> Types:
    """`configs` holds each environment of the file, after the one in use."""
    tables, warnings = list(MAIN_TABLES), []
    for listing in _CUSTOM_LISTINGS:
        try:
            tables += _script_ids(netsuite, listing)
        except RefusedError:
            warnings.append(
                f'The role may not read {listing!r}, so those are not listed. Give it View on "Custom Record Types" '
                'and "Custom Lists".'
            )
    found: dict[str, bool] = {}
    for start in range(0, len(tables), _TABLES_AT_ONCE):
        found |= _which_show_rows(netsuite, tables[start : start + _TABLES_AT_ONCE])
    if found.get("transaction"):
        members = _distinct(netsuite, "transaction", "recordtype")
        found |= {name: True for name in members if record_type(name).table == "transaction"}
    if found.get("item"):
        codes = _distinct(netsuite, "item", "itemtype")
        found |= {name: True for name, code in ITEM_TYPES.items() if code in codes}
    types = [ReadableType(name=name, table=record_type(name).table, shows_rows=found[name]) for name in sorted(found)]
    custom = [one.name for one in types if one.name.startswith(_CUSTOM_PREFIXES) and one.name != OUTBOX_RECORD]
    block, left_out = sync_block(custom, configs)
    return Types(record_types=types, block=block, warnings=warnings + left_out)


def parse_name(text: str) -> tuple[str, bool]:
    """Returns the name, and whether it is that of a saved search."""
    with suppress(ValidationError):
        return TypeAdapter(SearchId).validate_python(text), True
    try:
        return TypeAdapter(RecordType).validate_python(text), False
    except ValidationError:
        raise UsageError(
            f'{text!r} is neither a record type, such as "salesorder", nor the ID of a saved search. '
            "`nsexport discover` lists the first, and with --searches the second."
        ) from None


def describe_record(asker: Asker, name: str) -> Described:
    export = Export.model_construct(name=name, record=name, mode="limit")
    source = open_source(asker.runtime, export, Visitor(asker.runtime, export))
    reading = asker.ask(
        lambda _: source.plan(Full(window=Window(full=True)), SchemaCache(), source.moment().now)
    ).reading
    if not reading.columns:
        raise NsexportError(
            f"NetSuite shows this role no row of {name!r}, and only rows tell the columns of such a table. "
            "Check the role's permissions, or look under Setup > Records Catalog."
        )
    is_followed = reading.key and SchemaNotes.model_validate(reading.notes).timestamps
    settings = [f'record = "{name}"', 'mode = "delta"' if is_followed else 'mode = "all"']
    settings += ["# Every column is exported, unless you list some:", "# columns = ["]
    settings += [*(f'#   "{one.name}",' for one in reading.columns if sql.is_identifier(one.name)), "# ]"]
    if reading.withheld:
        settings.append(f"# {withheld_note(reading.withheld)}")
    if untyped := [one.name for one in reading.columns if not one.type_known and sql.is_identifier(one.name)]:
        settings.append("# These are text for want of a type:")
        settings += [f'# column_types.{column} = "text"' for column in untyped]
    columns = [FoundColumn(name=one.name, type=one.type if one.type_known else None) for one in reading.columns]
    return Described(name=name, columns=columns, block=_block(name, settings))


def describe_search(netsuite: NetSuite, search: str) -> Described:
    description = RestletSearches(netsuite, search, None).describe()
    settings = [f'saved_search = "{search}"']
    if sql.is_identifier(description.search_type):
        settings.append(f'search_type = "{description.search_type}"')
    if not (description.is_summary or description.sorted_by_id):
        settings.append('# To go past one page, the search must return "Internal ID" and be sorted by it.')
    columns = [FoundColumn(name=field.label or field.path, type=type_of(field)) for field in description.fields]
    name = search.removeprefix("customsearch").strip("_")
    return Described(name=search, columns=columns, block=_block(name if name[:1].isalpha() else "search", settings))


def _block(name: str, settings: list[str]) -> str:
    return "\n".join([f"[exports.{name}]", *settings])


def _script_ids(netsuite: NetSuite, listing: str) -> list[str]:
    ids: list[str] = []
    while True:
        after = [f"scriptid > {sql.quoted(ids[-1])}"] if ids else ["scriptid IS NOT NULL"]
        page = netsuite.suiteql(sql.select(["scriptid"], listing, after, ["scriptid"]))
        new = [row["scriptid"] for row in page.items if "scriptid" in row and row["scriptid"] not in ids]
        ids += new
        if not (page.has_more and new):
            return list(filter(sql.is_identifier, map(str.lower, ids)))


def _which_show_rows(netsuite: NetSuite, tables: list[str]) -> dict[str, bool]:
    """Tells whether each readable table shows a row. One refused table fails a union, which is then halved."""
    selects = [sql.select([f"{sql.quoted(table)} AS nsx_part"], table, ["ROWNUM <= 1"]) for table in tables]
    try:
        seen = {row.get("nsx_part") for row in netsuite.suiteql(" UNION ALL ".join(selects)).items}
    except (RefusedError, ServerFailedError) as error:
        # Any other failure says nothing of the table.
        if len(tables) == 1 and not (isinstance(error, RefusedError) and error.status == 400):
            raise
        half = len(tables) // 2
        return _which_show_rows(netsuite, tables[:half]) | _which_show_rows(netsuite, tables[half:]) if half else {}
    return {table: table in seen for table in tables}


def _distinct(netsuite: NetSuite, table: str, column: str) -> set[str]:
    return {row[column] for row in netsuite.suiteql(sql.select([f"DISTINCT {column}"], table)).items if column in row}
