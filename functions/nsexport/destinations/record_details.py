"""What a record's event says."""

import orjson

from nsexport.config import Export
from nsexport.destinations.links import fill, netsuite_page
from nsexport.model.fingerprint import fingerprint
from nsexport.model.rows import ADDED_FIELDS, EventHint, Row
from nsexport.netsuite.catalog import record_type as catalogued


class RecordDetails:
    def __init__(self, account: str, export: Export) -> None:
        self._account, self._name, self._record = account, export.name, export.record
        self._link, self._is_grouped = export.link, export.group_rows
        # The export's own `key` may be another column.
        self._has_internal_id = export.record is not None and catalogued(export.record).key == ("id",)

    def __call__(self, row: Row, hint: EventHint, occasion: str | None) -> bytes:
        columns = {name: value for name, value in row.items() if name not in ADDED_FIELDS}
        internal_id = hint.get("read_as", row).get("id") if self._has_internal_id else None
        record_id = hint.get("record_id", row["_key"] if internal_id is None else str(internal_id))
        version = {
            "account": self._account,
            "name": self._name,
            "key": row["_key"],
            "op": row["_op"],
            "stamp": row["_changed_at"],
            "content": fingerprint(columns),
            "occasion": occasion,
            "part": hint.get("part"),
            "line": hint.get("line") or None,
        }
        fields = {**columns, "id": record_id} if self._has_internal_id else columns
        read = hint.get("read_as", row)
        record_type = hint.get("record_type", self._record)
        # A deletion names its own type, whose page may not be known.
        link = self._link or ((page_type := self._record or record_type) and netsuite_page(self._account, page_type))
        return orjson.dumps(
            {
                "id": fingerprint(version),
                "name": self._name,
                "account": self._account,
                "record_type": record_type,
                "record_id": record_id,
                "change": hint["change"],
                "changed_at": row["_changed_at"],
                "link": fill(link, ((self._is_grouped and read["rows"]) or [{}])[0] | read | fields) if link else None,
                "data": hint.get("data", columns),
            }
        )
