"""`sync.succeeded`. It is stored before it is sent, and stays until the bus has it or a later one takes its place."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime

import orjson

from nsexport.config import Sync
from nsexport.destinations.events.sending import try_events
from nsexport.jobs.state import ExportState
from nsexport.model.events import Event
from nsexport.model.fingerprint import fingerprint
from nsexport.model.rows import timestamp_text
from nsexport.model.stored import Stored
from nsexport.pipeline.problems import newest_problems
from nsexport.pipeline.runtime import Runtime

logger = logging.getLogger(__name__)


class Announced(Stored):
    watermark: datetime | None = None
    # Each export had published so many rows by then.
    rows: dict[str, int] = {}
    unsent: str | None = None
    refusal: str | None = None


def last_announced(runtime: Runtime, sync: str) -> Announced:
    return runtime.items("syncs", Announced).get(sync) or Announced()


def states_of(sync: Sync, stored: Mapping[str, ExportState]) -> list[ExportState]:
    return [stored.get(name) or ExportState(name=name) for name in sync.exports]


def complete_to(states: Sequence[ExportState]) -> datetime | None:
    """Returns the instant up to which every table that the account has is delivered."""
    instants = [state.complete_to for state in states if state.absent_at is None]
    return min(filter(None, instants)) if instants and all(instants) else None


def shows_no_row(state: ExportState) -> bool:
    """NetSuite shows no row to a role that may not view them, so nothing tells whether there are any."""
    return state.complete_to is not None and state.absent_at is None and not state.bookmark.had_rows


def announce_sync(runtime: Runtime, sync: Sync, states: Sequence[ExportState]) -> None:
    """It is safe at any time, and twice at once."""
    items, instant = runtime.items("syncs", Announced), complete_to(states)
    is_complete = not any(state.is_failing for state in states)

    def note(announced: Announced) -> str | None:
        if is_complete and instant and (announced.watermark is None or announced.watermark < instant):
            announced.unsent = _detail(runtime, sync, states, instant, announced)
            announced.watermark, announced.rows = instant, {one.name: one.rows_ever_published for one in states}
        return announced.unsent

    if (detail := items.update(sync.name, Announced(), note)) is None:
        return
    [tried] = try_events(runtime, [Event(sync.name, "", "sync.succeeded", detail.encode())], [0], 1)

    def settle(announced: Announced) -> None:
        if announced.unsent == detail and tried.outcome != "throttled":
            announced.unsent, announced.refusal = (None, None) if tried.outcome == "sent" else (detail, tried.code)

    if tried.outcome != "sent":
        logger.warning("The bus did not take a sync's event", extra={"sync": sync.name, "cause": tried.code})
    items.update(sync.name, Announced(), settle)


def _detail(runtime: Runtime, sync: Sync, states: Sequence[ExportState], instant: datetime, before: Announced) -> str:
    about = {"name": sync.name, "account": runtime.config.netsuite.account, "watermark": timestamp_text(instant)}
    rows = sum(max(state.rows_ever_published - before.rows.get(state.name, 0), 0) for state in states)
    # The rows of an event that was never sent count in the one that replaces it.
    rows += orjson.loads(before.unsent)["rows"] if before.unsent else 0
    exports = [state.name for state in states if state.absent_at is None]
    absent = [sync.exports[state.name] for state in states if state.absent_at]
    doubts = {
        "empty": [state.name for state in states if shows_no_row(state)],
        "problems": [state.name for state in states if any(newest_problems(runtime, state.name))],
    }
    return orjson.dumps(
        {"id": fingerprint(about), **about, "rows": rows, "exports": exports, "absent": absent, **doubts}
    ).decode()
