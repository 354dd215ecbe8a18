"""The order of the checks, and which depends on which."""

from collections.abc import Callable
from functools import partial

from nsexport.config import Export, Feed, Sync
from nsexport.model.errors import UsageError
from nsexport.netsuite.catalog import RecordType
from nsexport.operations.asking import Asker
from nsexport.operations.check_config import check_feed
from nsexport.operations.doctor.columns import check_columns
from nsexport.operations.doctor.deletions import check_deletions
from nsexport.operations.doctor.exam import Exam
from nsexport.operations.doctor.logins import check_clock, check_credentials, check_rest
from nsexport.operations.doctor.outbox import check_outbox
from nsexport.operations.doctor.report import Check, Finding, failed, skipped, warned
from nsexport.operations.doctor.role import check_metadata, check_visibility
from nsexport.operations.doctor.searches import check_restlet, check_search, check_soap
from nsexport.operations.doctor.status_filter import status_warning
from nsexport.operations.doctor.sync_tables import SyncTables
from nsexport.operations.doctor.tables import check_checkbox, check_tables, own_types, types_read_by
from nsexport.operations.doctor.timestamps import check_timestamp, has_comparable_timestamp
from nsexport.operations.outside_runs import Visitor
from nsexport.sources.lines import follows_transactions, selectables_of
from nsexport.sources.selectables import selectable_for

_RUN_CHECK = "`nsexport check` says what to change."


def examine(asker: Asker, on_check: Callable[[Check], None]) -> None:
    exam, config = Exam(asker, on_check), asker.runtime.config
    exports = [export for export in config.exports.values() if _is_sound(exam, export)]
    for listener in config.listeners.values():
        _is_sound(exam, listener)
    works = _log_in(exam, exports)
    if "rest" in works:
        exam.ask("subsidiaries", check_visibility, after=works["rest"])
        exam.ask("custom fields", check_metadata, after=works["rest"])
    timestamps_seen: set[str] = set()
    for sync in config.syncs.values():
        if own := [export for export in exports if export.sync == sync.name]:
            _examine_sync(exam, sync, own, timestamps_seen, after=works["rest"])
    for export in (export for export in exports if not export.sync):
        if export.loader:
            exam.note("loader", skipped("Your code is not run here. Try it with `nsexport preview`."), export.name)
        elif export.saved_search:
            can_read = works[export.api] and _has_checkbox(exam, export, after=works.get("rest", False))
            exam.ask("search", partial(check_search, runtime=exam.runtime, export=export), export.name, after=can_read)
        else:
            _examine_suiteql(exam, export, timestamps_seen, after=works["rest"])
    if config.listeners and "rest" in works:
        exam.ask("outbox", check_outbox, after=works["rest"])
    elif config.listeners:
        exam.note("outbox", skipped("It takes REST web services, which no export here uses."))


def _is_sound(exam: Exam, feed: Feed) -> bool:
    try:
        warnings = check_feed(exam.runtime.config, feed)
    except UsageError as error:
        return exam.note("settings", failed("bad_settings", "Its settings cannot work.", _RUN_CHECK, error), feed.name)
    for warning in warnings:
        exam.note("settings", warned("doubtful_settings", "A setting is doubtful.", _RUN_CHECK, warning), feed.name)
    if isinstance(feed, Export) and (finding := status_warning(feed)):
        exam.note("filter", finding, feed.name)
    return True


def _log_in(exam: Exam, exports: list[Export]) -> dict[str, bool]:
    """An API that no export uses is not tried, as a refusal would pause the others."""
    asker, config = exam.asker, exam.runtime.config
    first_by_api = {export.api: export for export in reversed(exports) if export.saved_search}
    probes = {api: partial(check_soap if api == "soap" else check_restlet, asker, e) for api, e in first_by_api.items()}
    logins: dict[str, partial[Finding]] = {}
    if not exports or any(not export.saved_search or export.mode != "limit" for export in exports):
        logins["rest"] = partial(check_rest, asker)
    logins |= {api: probes[api] for api in sorted(probes)}

    are_needed = bool(config.exports or not config.listeners)
    has_credentials = exam.run("credentials", partial(check_credentials, asker, are_needed=are_needed))
    works: dict[str, bool] = {}
    for api, probe in logins.items():
        works[api] = exam.run("login" if api == "rest" else api, probe, after=has_credentials and exam.is_reachable)
    exam.run("clock", partial(check_clock, asker), after=any(works.values()))
    return works


def _examine_sync(exam: Exam, sync: Sync, exports: list[Export], timestamps_seen: set[str], *, after: bool) -> None:
    """What the tables share is asked once, and only a doubtful one has its queries rehearsed."""
    tables = SyncTables(exam.asker, sync, exports)
    exam.run("tables", tables.check, sync.name, after=after)
    for check, finding in tables.further_findings():
        exam.note(check, finding, sync.name)
    logged = {export.name: type_ for export in tables.readable if (type_ := _logged_type(export))}
    has_log = True
    if logged:
        deletions = partial(check_deletions, type_=next(iter(logged.values())), goes_by_name=False, in_sync=True)
        has_log = exam.ask("deletions", deletions, sync.name)
    for export in tables.doubtful:
        can_read = has_log or export.name not in logged
        if export.name in logged and export.on == ("deleted",):
            deletions = partial(check_deletions, type_=logged[export.name], goes_by_name=True)
            can_read = exam.ask("deletions", deletions, export.name, after=can_read)
        _check_columns(exam, export, after=can_read)
    types = (own_types(export)[0] for export in tables.with_rows)
    if with_timestamp := next(filter(has_comparable_timestamp, types), None):
        _check_timestamp(exam, with_timestamp, sync.name, timestamps_seen, after=True)


def _examine_suiteql(exam: Exam, export: Export, timestamps_seen: set[str], *, after: bool) -> None:
    name = export.name
    has_tables = exam.ask("tables", partial(check_tables, export=export), name, after=after)
    can_read = has_tables and _has_checkbox(exam, export, after=True)
    if logged := _logged_type(export):
        goes_by_name = export.on == ("deleted",)
        deletions = partial(check_deletions, type_=logged, goes_by_name=goes_by_name)
        can_read &= exam.ask("deletions", deletions, name, after=has_tables)
    is_read = _check_columns(exam, export, after=can_read)
    if with_timestamp := next(filter(has_comparable_timestamp, types_read_by(export)), None):
        _check_timestamp(exam, with_timestamp, name, timestamps_seen, after=is_read)


def _check_columns(exam: Exam, export: Export, *, after: bool) -> bool:
    columns = partial(check_columns, runtime=exam.runtime, export=export, host=Visitor(exam.runtime, export))
    return exam.ask("columns", columns, export.name, after=after)


def _check_timestamp(exam: Exam, type_: RecordType, name: str, tables_seen: set[str], *, after: bool) -> None:
    if type_.table not in tables_seen:
        exam.ask("stamps", partial(check_timestamp, type_=type_), name, after=after)
        if after:
            tables_seen.add(type_.table)


def _has_checkbox(exam: Exam, export: Export, *, after: bool) -> bool:
    if (field := export.exported_field) is None:
        return True
    return exam.ask("checkbox", partial(check_checkbox, export=export, field=field), export.name, after=after)


def _logged_type(export: Export) -> RecordType | None:
    return (selectables_of(export)[0] if follows_transactions(export) else selectable_for(export)).tracking.deletions_of
