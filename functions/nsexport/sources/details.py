"""What the event of an export's record, or of a listener's save, says."""

from typing import Any

from nsexport.config import Export, Feed
from nsexport.model.fingerprint import fingerprint
from nsexport.model.records import Record
from nsexport.model.rows import ADDED_FIELDS, ADDED_TO_SAVES, Row
from nsexport.netsuite.catalog import record_type as catalogued
from nsexport.sources.links import fill, netsuite_page


class RecordDetails:
    def __init__(self, account: str, export: Export, first_name: str | None = None) -> None:
        self._account, self._export, self._first_name = account, export, first_name or export.name
        # The export's own `key` may be another column.
        self._has_internal_id = export.record is not None and catalogued(export.record).key == ("id",)

    def __call__(self, record: Record, occasion: str | None) -> dict[str, Any]:
        export, row, read = self._export, record.row, record.as_read
        columns = {name: value for name, value in row.items() if name not in ADDED_FIELDS}
        internal_id = read.get("id") if self._has_internal_id else None
        record_id = record.record_id or (record.key if internal_id is None else str(internal_id))
        version = {
            "account": self._account,
            "name": self._first_name,
            "key": record.key,
            "op": row["_op"],
            "stamp": row["_changed_at"],
            "content": fingerprint(columns),
            "occasion": occasion,
            "part": record.part or None,
            "line": record.line or None,
        }
        fields = {**columns, "id": record_id} if self._has_internal_id else columns
        record_type = record.record_type or export.record
        # A deletion names its own type, whose page may not be known.
        page_type = export.record or record_type
        link = export.link or (page_type and netsuite_page(self._account, page_type))
        return {
            "id": fingerprint(version),
            "name": export.name,
            "account": self._account,
            "record_type": record_type,
            "record_id": record_id,
            "change": record.change,
            "changed_at": row["_changed_at"],
            "link": fill(link, self._first_line(read) | read | fields) if link else None,
            "data": record.event_data or columns,
        }

    def _first_line(self, read: Row) -> Row:
        """The link of a grouped record may name a column of its first line."""
        return read["rows"][0] if self._export.group_rows and read["rows"] else {}


class SaveDetails:
    def __init__(self, account: str, listener: Feed, first_name: str | None = None) -> None:
        self._account, self._listener = account, listener

    def __call__(self, record: Record, occasion: str | None) -> dict[str, Any]:
        """The id is the message's, whichever run publishes it."""
        row = record.row
        data = {name: value for name, value in row.items() if name not in ADDED_TO_SAVES}
        link = self._listener.link or netsuite_page(self._account, row["_record_type"])
        return {
            "id": fingerprint({"id": row["_id"], "part": record.part}) if record.part else row["_id"],
            "name": self._listener.name,
            "account": self._account,
            "record_type": row["_record_type"],
            "record_id": record.key,
            "change": record.change,
            "changed_at": row["_changed_at"],
            "type": row["_type"],
            "context": row["_context"],
            "link": link and fill(link, record.as_read | data | {"id": record.key}),
            "data": data,
            **({"data": data or None, "truncated": True} if row["_truncated"] else {}),
        }
