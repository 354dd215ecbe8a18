"""What `on` means for a source: which changes it follows, and how it tells them apart."""

from dataclasses import dataclass
from typing import Literal

from nsexport.config import Export
from nsexport.model.errors import UsageError
from nsexport.netsuite.catalog import RecordType

_NewBy = Literal["timestamp", "window", "key"]


@dataclass(frozen=True)
class Tracking:
    # This is False when only deletions are followed.
    rows: bool = True
    # A record is published when it is new, and not after an edit.
    only_new: bool = False
    # A record is new if its creation lies in the window, if it is in the window at all, or if its key is unpublished.
    new_by: _NewBy | None = None
    # Only new records are followed, and one may first get through `where` or the transform by a later edit.
    enters_late: bool = False
    # A record that no longer meets `where` is removed.
    left_filter: bool = False
    # The deletion log is read for this type.
    deletions_of: RecordType | None = None
    # These changes would be followed but for the export's own `key`.
    lost_to_key: tuple[str, ...] = ()
    # No timestamp tells what changed, so each poll compares the rows with those that were published.
    is_whole: bool = False
    # A comparison removes a row that has vanished, and may tell that its record is gone.
    removes_vanished: bool = False
    announces_gone: bool = False

    @property
    def must_know_all_keys(self) -> bool:
        return self.left_filter or self.enters_late or self.new_by == "key"


def tracking_for(export: Export, type_: RecordType | None) -> Tracking:
    if export.mode != "delta":
        return Tracking()
    native_key = (type_.key if type_ else None) or ("id",)
    has_own_key = export.key not in (None, native_key)
    if type_ and _is_read_whole(export, type_):
        on = export.on or ("created", "updated", "deleted")
        return Tracking(
            only_new="updated" not in on,
            new_by="key" if "created" in on else None,
            is_whole=True,
            removes_vanished=on != ("created",),
            announces_gone="deleted" in on,
        )
    is_logged = type_ is not None and native_key == ("id",) and type_.column_types.get("id") != "text"
    logs_deletions = is_logged and not has_own_key
    if export.on is None:
        created, updated, deleted = bool(type_ and type_.modified), True, logs_deletions
    else:
        created, updated, deleted = (change in export.on for change in ("created", "updated", "deleted"))
    if deleted and not logs_deletions:
        raise UsageError(
            f'exports.{export.name}.on: NetSuite logs a deletion only by a record\'s type and `id`, so "deleted" '
            'needs a `record` whose key is `id`. Export such a record, or take "deleted" out of `on`.'
        )
    knows_creation = bool(type_ and type_.created)
    new_by: _NewBy = "timestamp" if knows_creation else "key"
    only_new = created and not updated
    goes_by_creation = bool(type_ and knows_creation and export.date_field in (None, (type_.created,)))
    enters_late = bool(
        only_new and goes_by_creation and (export.where or export.transform) and type_ and type_.modified
    )
    if not updated and (knows_creation or export.date_field) and not enters_late:
        new_by = "window"
    can_leave = bool(type_ and export.where and updated)
    lost = {"deleted records": is_logged and export.on is None, "records that leave `where`": can_leave}
    return Tracking(
        rows=created or updated,
        only_new=only_new,
        enters_late=enters_late,
        new_by=new_by if created else None,
        # Outside `where`, a key of the user's own may be null, or be shared with a row inside it.
        left_filter=can_leave and not has_own_key,
        deletions_of=type_ if deleted else None,
        removes_vanished=(created or updated) and (updated or deleted),
        announces_gone=deleted or (type_ is not None and export.on is None and not has_own_key),
        lost_to_key=tuple(what for what, applies in lost.items() if applies and has_own_key),
    )


def _is_read_whole(export: Export, type_: RecordType) -> bool:
    if export.date_field or export.on == ("deleted",):
        return False
    has_timestamp = type_.modified or (type_.created and export.on and "updated" not in export.on)
    return not (has_timestamp and (export.key or type_.likely_key))
