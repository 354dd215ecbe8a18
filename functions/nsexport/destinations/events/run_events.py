"""`run.succeeded` and `run.failed`. The swap that ends a run leaves a notice, which stays until the bus has it."""

import orjson

from nsexport.destinations.events.sending import try_events
from nsexport.jobs.state import ExportState, Notice
from nsexport.model.events import Event
from nsexport.model.fingerprint import fingerprint
from nsexport.model.problems import Problem
from nsexport.pipeline.problems import store_problem
from nsexport.pipeline.runtime import Runtime

# Notices share the export's table item, which a bus that stays out of reach must not fill.
_MOST_WAITING = 20
_CROWDED_OUT = "The event bus stayed out of reach. The sweep's log gives the cause, and `nsexport status` the outcome."


def announce(runtime: Runtime, state: ExportState) -> None:
    for notice in state.notices[:-_MOST_WAITING]:
        _give_up(runtime, state, notice, _CROWDED_OUT)
    if not (waiting := state.notices[-_MOST_WAITING:]):
        return
    events, tries = [_event(runtime, state.name, notice) for notice in waiting], [notice.tries for notice in waiting]
    for notice, one in zip(waiting, try_events(runtime, events, tries, waiting[-1].max_tries), strict=True):
        if one.outcome == "given up":
            _give_up(runtime, state, notice, one.cause)
        elif one.outcome == "sent":
            _replace(runtime, state.name, notice, None)
        elif one.outcome == "refused":
            _replace(runtime, state.name, notice, notice.model_copy(update={"tries": one.tries}))


def _event(runtime: Runtime, export: str, notice: Notice) -> Event:
    about, outcome = {"name": export, "account": runtime.config.netsuite.account}, notice.outcome
    detail = {"id": fingerprint(about | {"run": outcome.run, "round": notice.round}), **about}
    return Event(export, outcome.run, f"run.{outcome.status}", orjson.dumps(detail | outcome.model_dump(mode="json")))


def _give_up(runtime: Runtime, state: ExportState, notice: Notice, cause: str) -> None:
    assert state.run is not None, "only a run leaves a notice"
    event = _event(runtime, state.name, notice)
    problem = Problem(id=orjson.loads(event.detail)["id"], kind="event", subject=event.type, cause=cause)
    store_problem(runtime, state.run, problem, event.detail, run_id=event.run)
    _replace(runtime, state.name, notice, None)


def _replace(runtime: Runtime, export: str, old: Notice, new: Notice | None) -> None:
    def change(state: ExportState) -> None:
        edited = (new if (kept.outcome, kept.round) == (old.outcome, old.round) else kept for kept in state.notices)
        state.notices = [notice for notice in edited if notice]

    runtime.update_state(export, change)
