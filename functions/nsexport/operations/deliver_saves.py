"""From the inbox into a run. Whoever ends a run checks the inbox, so an arrival during a run can be ignored."""

import orjson

from nsexport.config import Listener
from nsexport.destinations.http.outbox import PostMessage
from nsexport.destinations.http.poster import take_turn
from nsexport.jobs import runs
from nsexport.jobs.dispatch import JobMessage, enqueue
from nsexport.jobs.job import PLAN_JOB
from nsexport.jobs.state import Run
from nsexport.jobs.worker import work
from nsexport.model.webhooks import Arrival
from nsexport.operations.take_over import may_run
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.work import spec_of
from nsexport.sources.heard import note_listening
from nsexport.sources.saves import clear_unless_pending, inbox_of


def parse_message(body: str) -> Arrival | JobMessage | PostMessage:
    fields = orjson.loads(body)
    return (Arrival if "listener" in fields else PostMessage if "outbox" in fields else JobMessage).parse(body)


def handle_message(runtime: Runtime, message: Arrival | JobMessage | PostMessage) -> None:
    if isinstance(message, PostMessage):
        take_turn(runtime, message.outbox)
        return
    listener = runtime.config.listeners.get(message.export if isinstance(message, JobMessage) else message.listener)
    if isinstance(message, JobMessage):
        work(runtime, message)
    elif listener and not may_run(runtime, listener):
        return
    elif listener and (run := _start(runtime, listener)):
        work(runtime, JobMessage(export=run.export, run=run.id, job=PLAN_JOB))
    if listener:
        _enqueue_if_waiting(runtime, listener)


def sweep_inbox(runtime: Runtime, listener: Listener) -> None:
    """It starts the run itself, so that one which no worker takes up shows as overdue."""
    note_listening(inbox_of(runtime, listener.name), listener.subject, runtime.clock.now())
    if not may_run(runtime, listener):
        return
    if run := _start(runtime, listener):
        enqueue(runtime, run, [PLAN_JOB])
    else:
        _enqueue_if_waiting(runtime, listener)


def _start(runtime: Runtime, listener: Listener) -> Run | None:
    def has_pending() -> bool:
        if found := clear_unless_pending(inbox_of(runtime, listener.name)):
            check_account(runtime, runtime.config, bind=True)
        return found

    return runs.start_if_idle(runtime, spec_of(listener), has_pending)


def _enqueue_if_waiting(runtime: Runtime, listener: Listener) -> None:
    state = runtime.state_of(listener.name)
    if (
        (state.run is None or state.run.is_final)
        and not state.paused_at
        and next(inbox_of(runtime, listener.name, state).waiting(), None)
    ):
        runtime.urgent_queue.send([Arrival(listener=listener.name).as_json()])
