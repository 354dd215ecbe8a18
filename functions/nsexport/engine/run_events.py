"""`run.succeeded` and `run.failed`. The swap that ends a run leaves a notice, which stays until the bus has it."""

import orjson

from nsexport.engine.problems import store_problem
from nsexport.engine.runtime import Runtime
from nsexport.engine.state import ExportState, Notice
from nsexport.model.events import Event
from nsexport.model.fingerprint import fingerprint
from nsexport.model.problems import Trouble

# Notices share the export's table item, which a bus that stays out of reach must not fill.
_MOST_WAITING = 20
_CROWDED_OUT = "The event bus stayed out of reach. The sweep's log gives the cause, and `nsexport status` the outcome."


def announce(runtime: Runtime, state: ExportState) -> None:
    """Safe at any time, and twice at once."""
    for notice in state.notices[:-_MOST_WAITING]:
        _give_up(runtime, state.name, notice, _CROWDED_OUT)
    if not (waiting := state.notices[-_MOST_WAITING:]):
        return
    refusals = runtime.bus.put([_event(runtime, state.name, notice) for notice in waiting])
    for notice, refusal in zip(waiting, refusals, strict=True):
        if refusal is None:
            _replace(runtime, state.name, notice, None)
        elif not refusal.throttled:
            tries = notice.tries + 1
            if tries >= notice.max_tries:
                _give_up(runtime, state.name, notice, refusal.explain(tries))
            else:
                _replace(runtime, state.name, notice, notice.model_copy(update={"tries": tries}))


def _event(runtime: Runtime, export: str, notice: Notice) -> Event:
    detail = {
        "id": _id(runtime, export, notice),
        "name": export,
        "account": runtime.config.netsuite.account,
        **notice.outcome.model_dump(mode="json"),
    }
    return Event(export, notice.outcome.run, _type(notice), orjson.dumps(detail))


def _id(runtime: Runtime, export: str, notice: Notice) -> str:
    account = runtime.config.netsuite.account
    return fingerprint({"account": account, "name": export, "run": notice.outcome.run, "round": notice.round})


def _type(notice: Notice) -> str:
    return f"run.{notice.outcome.status}"


def _give_up(runtime: Runtime, export: str, notice: Notice, cause: str) -> None:
    trouble = Trouble(id=_id(runtime, export, notice), kind="event", subject=_type(notice), cause=cause)
    store_problem(runtime, export, notice.outcome.run, trouble, _event(runtime, export, notice).detail)
    _replace(runtime, export, notice, None)


def _replace(runtime: Runtime, export: str, old: Notice, new: Notice | None) -> None:
    def change(state: ExportState) -> None:
        edited = (new if (kept.outcome, kept.round) == (old.outcome, old.round) else kept for kept in state.notices)
        state.notices = [notice for notice in edited if notice]

    runtime.update_state(export, change)
