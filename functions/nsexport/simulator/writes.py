"""The Record API's PATCH of a record's body fields, and its GET of the timestamps."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from werkzeug import Request, Response

from nsexport.simulator import refusals
from nsexport.simulator.clock import in_utc
from nsexport.simulator.data import Data
from nsexport.simulator.database import Database, quoted
from nsexport.simulator.faults import Faults
from nsexport.simulator.kinds import Kind
from nsexport.simulator.tables import ITEM_TYPES, RECORD_TABLES, Column, Table

RECORD_PATH = "/services/rest/record/v1/"
_PARSERS: dict[Kind, Callable[[Any], Any]] = {
    Kind.TEXT: str,
    Kind.INTEGER: int,
    Kind.DECIMAL: lambda number: Decimal(str(number)),
    Kind.DATE: date.fromisoformat,
    Kind.UNZONED: datetime.fromisoformat,
    Kind.TIMESTAMP: lambda text: in_utc(datetime.fromisoformat(text)),
}


class Writes:
    def __init__(self, database: Database, data: Data, faults: Callable[[], Faults]) -> None:
        self._database = database
        self._data = data
        self._faults = faults

    def patch(self, request: Request, body: dict[str, Any] | None) -> Response:
        faults = self._faults()
        if faults.language and request.headers.get("Content-Language") != faults.language:
            raise refusals.wrong_content_language(faults.language)
        if body is None:
            raise refusals.invalid_request()
        record_type, _, record_id = request.path.removeprefix(RECORD_PATH).lower().partition("/")
        with self._database.lock:
            table = self._table_holding(record_type, record_id)
            names = {column.property_name: name for name, column in table.columns.items() if name != "id"}
            unknown = [key for key in body if key not in names]
            if unknown and request.headers.get("X-NetSuite-PropertyNameValidation", "").lower() == "error":
                raise refusals.invalid_content(unknown[0])
            if faults.refuse_writes:
                raise refusals.refused_write("Permission Violation: You need a higher permission to edit this record.")
            if faults.locked_records & {(record_type, int(record_id)), (table.name, int(record_id))}:
                raise refusals.refused_write("The record is in a locked period, and cannot be changed.")
            values = {names[key]: _parse(table.columns[names[key]], body[key]) for key in body if key in names}
            if values or table.timestamps:
                self._data.update(table.name, int(record_id), **values)
        headers = {"Location": request.base_url}
        if unknown:
            headers["Warning"] = '199 - "Unknown field name in the request body."'
        return Response(status=204, headers=headers)

    def timestamps(self, request: Request) -> dict[str, Any]:
        faults = self._faults()
        if faults.language and request.headers.get("Accept-Language") != faults.language:
            raise refusals.wrong_language(faults.language)
        record_type, _, record_id = request.path.removeprefix(RECORD_PATH).lower().partition("/")
        with self._database.lock:
            table = self._table_holding(record_type, record_id)
            [row] = self._data.rows(table.name, id=int(record_id))
        zoned = [name for name in table.timestamps if table.columns[name].kind is Kind.TIMESTAMP]
        timestamps = {table.columns[name].property_name: row[name] for name in zoned if row[name]}
        asked = [name for name in request.args.get("fields", "").split(",") if name in timestamps]
        shown = {name: f"{in_utc(timestamps[name] + faults.record_api_shift):%Y-%m-%dT%H:%M:%SZ}" for name in asked}
        return {"links": [], "id": record_id, **shown}

    def _table_holding(self, record_type: str, record_id: str) -> Table:
        table = self._database.record_table(record_type)
        kind = {"transaction": "recordtype", "item": "itemtype"}.get(table.name, "NULL")
        expected = ITEM_TYPES.get(record_type, record_type) if record_type in RECORD_TABLES else None
        statement = f"SELECT 1 FROM {quoted(table.name)} WHERE id = ? AND {kind} IS ?"
        is_id = record_id.removeprefix("-").isdecimal()
        if not is_id or not self._database.connection.execute(statement, [record_id, expected]).fetchone():
            raise refusals.not_found(record_id)
        return table


def _parse(column: Column, value: Any) -> Any:
    if value is None or (column.kind is Kind.BOOLEAN and isinstance(value, bool)):
        return value
    if (column.kind is Kind.BOOLEAN) or isinstance(value, bool):
        raise refusals.invalid_content(column.property_name or "")
    try:
        return _PARSERS[column.kind](value["id"] if column.refers_to and isinstance(value, dict) else value)
    except (ArithmeticError, KeyError, TypeError, ValueError) as error:
        raise refusals.invalid_content(column.property_name or "") from error
