from collections.abc import Iterable, Iterator

from nsexport.destinations.events.log import sent_log
from nsexport.model.events import Event
from nsexport.operations.status import find_run
from nsexport.pipeline.runtime import Runtime


def stored_events(runtime: Runtime, name: str, run: str | None) -> Iterator[Event]:
    stored = [sent for sent in sent_log(runtime, name).scan() if run in (None, sent.run)]
    for sent, lines in zip(stored, runtime.read_each(stored, lambda sent: sent.lines(runtime)), strict=True):
        yield from (Event(name, sent.run, line.type, line.detail) for line in lines)


def record_events(runtime: Runtime, sent: Iterable[Event], name: str, run: str | None) -> Iterator[bytes]:
    run_is_known = False
    for event in sent:
        if run in (None, event.run):
            run_is_known = True
            if event.type.startswith("record."):
                yield event.detail + b"\n"
    # The events of a run outlast what the table keeps of it.
    if run is not None and not run_is_known:
        find_run(runtime, name, run)
