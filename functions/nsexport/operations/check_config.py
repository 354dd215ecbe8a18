from datetime import datetime

from pydantic import BaseModel

from nsexport.config import Config, Export, Feed
from nsexport.config.feeds import table_of
from nsexport.config.listener_warnings import listener_warnings
from nsexport.config.schedule import next_triggers
from nsexport.model.errors import UsageError
from nsexport.netsuite.catalog import LINE_TABLES
from nsexport.operations.verify.settings import check_comparable
from nsexport.sources.lines import follows_transactions
from nsexport.sources.links import check_link
from nsexport.sources.search.settings import check_search
from nsexport.sources.selectables import selectable_for
from nsexport.sources.tracking import Tracking
from nsexport.usercode.functions import check_function, check_neighbours

_TRIGGERS_SHOWN = 3


class CheckedExport(BaseModel):
    name: str
    sync: str | None
    source: str
    mode: str
    schedule: str | None
    timezone: str
    next_triggers: list[datetime]


class CheckedListener(BaseModel):
    name: str
    record_types: list[str]
    contexts: list[str]
    execution_types: list[str]


class CheckReport(BaseModel):
    account: str
    warnings: list[str]
    exports: list[CheckedExport]
    listeners: list[CheckedListener]


def check_feed(config: Config, feed: Feed) -> list[str]:
    """Raises for what cannot work, and returns warnings."""
    for key, name in feed.functions.items():
        try:
            check_function(config.folder, name)
        except UsageError as error:
            raise UsageError(f"{table_of(feed)}.{key}: {error}") from error
    if feed.functions:
        check_neighbours(config.folder, [name for one in config.feeds for name in one.functions.values()])
    if isinstance(feed, Export) and (feed.verify_schedule or feed.verify_sums):
        check_comparable(feed)
    if isinstance(feed, Export) and feed.saved_search:
        check_search(feed)
    if not isinstance(feed, Export) or not (feed.record or feed.query):
        return []
    subject = selectable_for(feed)
    check_link(feed)
    if feed.columns and (unknown := feed.rename.keys() - {*feed.columns, *subject.relation.key}):
        raise UsageError(
            f"{table_of(feed)}.rename: {min(unknown)!r} is not one of the export's columns. "
            'Write each as old = "new", or add it to `columns`.'
        )
    return _warnings(feed, subject.tracking)


def _warnings(feed: Export, tracking: Tracking) -> list[str]:
    if feed.mode == "delta" and feed.record in LINE_TABLES and not follows_transactions(feed):
        return [
            f"{table_of(feed)}: with a `date_field` or `key` of your own, lines do not follow their transactions, and "
            "removed ones stay until they are reconciled. Remove both to follow them."
        ]
    if tracking.is_whole and not feed.sync:
        return [
            f"{table_of(feed)}: nsexport knows no key and timestamp of {feed.record!r}, so each poll compares all "
            "of it. Check the spelling of `record`. If the table has both, name them in `key` and `date_field`."
        ]
    if lost := tracking.lost_to_key:
        return [
            f"{table_of(feed)}.key: with a key of your own, {' and '.join(lost)} are not followed, "
            "and stay in the current state until they are reconciled. Remove `key` to follow them."
        ]
    return []


def check_config(config: Config, now: datetime) -> CheckReport:
    faults, warnings = [], []
    for feed in config.feeds:
        try:
            warnings += check_feed(config, feed)
        except UsageError as error:
            faults.append(str(error))
    if faults:
        raise UsageError("\n".join(dict.fromkeys(faults)))
    exports = [
        CheckedExport(
            name=export.name,
            sync=export.sync,
            source=export.record or export.saved_search or export.loader or export.source,
            mode=export.mode,
            schedule=export.schedule,
            timezone=export.timezone,
            next_triggers=next_triggers(export.schedule, export.timezone, now, _TRIGGERS_SHOWN)
            if export.schedule
            else [],
        )
        for export in config.exports.values()
    ]
    warnings += [warning for listener in config.listeners.values() for warning in listener_warnings(listener)]
    warnings += [
        f'{table_of(feed)}.format has no effect, as `to` does not name "files". Add that, or remove `format`.'
        for feed in config.feeds
        if feed.format == "parquet" and "files" not in feed.to
    ]
    listeners = [
        CheckedListener.model_validate(listener, from_attributes=True) for listener in config.listeners.values()
    ]
    return CheckReport(account=config.netsuite.account, warnings=warnings, exports=exports, listeners=listeners)
