"""What the event of a listener's row says."""

import orjson

from nsexport.config import Feed
from nsexport.destinations.links import fill, netsuite_page
from nsexport.model.fingerprint import fingerprint
from nsexport.model.rows import ADDED_TO_SAVES, EventHint, Row


class SaveDetails:
    def __init__(self, account: str, listener: Feed) -> None:
        self._account, self._listener = account, listener

    def __call__(self, row: Row, hint: EventHint, occasion: str | None) -> bytes:
        """The id is the message's, whichever run publishes it."""
        data = {name: value for name, value in row.items() if name not in ADDED_TO_SAVES}
        link = self._listener.link or netsuite_page(self._account, row["_record_type"])
        detail = {
            "id": fingerprint({"id": row["_id"], "part": hint["part"]}) if "part" in hint else row["_id"],
            "name": self._listener.name,
            "account": self._account,
            "record_type": row["_record_type"],
            "record_id": row["_key"],
            "change": hint["change"],
            "changed_at": row["_changed_at"],
            "type": row["_type"],
            "context": row["_context"],
            "link": link and fill(link, hint.get("read_as", {}) | data | {"id": row["_key"]}),
            "data": data,
        }
        if row["_truncated"]:
            detail |= {"data": data or None, "truncated": True}
        return orjson.dumps(detail)
