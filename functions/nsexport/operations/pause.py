"""A paused export starts no run and posts nothing. A run that is under way goes on to its end."""

from nsexport.config import Config
from nsexport.config.feeds import feed_named, feeds_of
from nsexport.destinations.http.poster import wake_if_due
from nsexport.jobs.state import ExportState
from nsexport.model.errors import UsageError
from nsexport.model.webhooks import Arrival
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime


def feeds_meant(config: Config, name: str | None, *, every: bool) -> list[str]:
    if every == (name is not None):
        raise UsageError("Name one export, sync or listener, or pass --all.")
    if name is None:
        return list(feeds_of(config))
    return list(config.syncs[name].exports) if name in config.syncs else [feed_named(config, name).name]


def pause(runtime: Runtime, names: list[str]) -> None:
    def change(state: ExportState) -> None:
        state.paused_at = state.paused_at or runtime.clock.now()

    check_account(runtime, runtime.config, bind=True)
    list(runtime.read_each(names, lambda name: runtime.update_state(name, change)))


def resume(runtime: Runtime, names: list[str]) -> None:
    """An export's next trigger covers the changes that came meanwhile."""

    def change(state: ExportState) -> None:
        if state.paused_at:
            state.paused_at, state.resumed_at = None, runtime.clock.now()

    list(runtime.read_each(names, lambda name: runtime.update_state(name, change)))
    for name in names:
        wake_if_due(runtime, name)
        if name in runtime.config.listeners:
            runtime.urgent_queue.send([Arrival(listener=name).as_json()])
