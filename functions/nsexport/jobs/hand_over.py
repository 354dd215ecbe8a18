"""Ending an export's runs under one name. The swap that sets `renamed_to` is the point of no return."""

from nsexport.jobs.rescue import rescue
from nsexport.jobs.runner import Runner
from nsexport.jobs.runs import wind_up
from nsexport.jobs.state import ExportState


def hand_over(runtime: Runner, old: str, new: str, *, by_hand: bool) -> ExportState:
    """Returns the old name's state. It has no `renamed_to` while a committed run is unfinished."""

    def change(state: ExportState) -> ExportState:
        if state.renamed_to is None and wind_up(runtime, state, by_hand=by_hand):
            state.renamed_to, state.failing, state.stopped = new, False, None
        return state

    state = runtime.update_state(old, change)
    if state.run and state.run.is_active:
        rescue(runtime, state.run)
    return state
