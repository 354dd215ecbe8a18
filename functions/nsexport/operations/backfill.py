from datetime import date, timedelta

from nsexport.config.days import parse_day
from nsexport.model.errors import UsageError
from nsexport.operations.start_run import ready_by_hand
from nsexport.pipeline.requests import ask_for_backfill
from nsexport.pipeline.runtime import Runtime
from nsexport.sources.selectables import selectable_for


def start_backfill(runtime: Runtime, name: str, first: str | None, last: str | None) -> None:
    """Both days count, in the export's `timezone`."""
    export = runtime.config.export(name)
    if export.mode != "delta" or export.loader or not {"files", "table"}.intersection(export.to):
        raise UsageError(
            f'exports.{name}: --from and --to reload the rows of a "delta" of a record, a query or a saved search, '
            "in its table or its files. Any other export is reloaded by running it."
        )
    if export.record and selectable_for(export).tracking.is_whole:
        raise UsageError(
            f"exports.{name} follows no timestamp, so it has no periods. To read it again, run it with --reconcile."
        )
    if first is None:
        raise UsageError("--to needs --from, the first day of the period.")
    first_day, last_day = _day("--from", first), None if last is None else _day("--to", last)
    if last_day and last_day < first_day:
        raise UsageError("--to is before --from. Both days count, so they may be the same.")
    end = export.start_of(last_day + timedelta(days=1)) if last_day else None
    ask_for_backfill(runtime, ready_by_hand(runtime, name), export.start_of(first_day), end)


def _day(option: str, text: str) -> date:
    try:
        return parse_day(text)
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
