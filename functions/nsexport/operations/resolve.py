from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.selection import Selection
from nsexport.operations.verdicts import note_verdict, verdict_on
from nsexport.pipeline.problems import key_of, resolve_problems
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.untaken import Untaken


def dismiss(runtime: Runtime, name: str, selection: Selection) -> None:
    """A failed run is cancelled, so its watermark stays. One that is at work is left alone."""
    if selection.unfinished and selection.unfinished.status == "failed":
        cancel_run(runtime, selection.unfinished)
    refused = {f"{problem.record_id}/{problem.id}" for problem in selection.problems if problem.destination}
    lost = {problem.run for problem in selection.problems if problem.destination and problem.record_id is None}
    if refused:
        Untaken(runtime, name).dismiss(lambda mark: mark.key in refused or mark.run in lost)
    resolve_problems(runtime, name, map(key_of, selection.problems))
    if selection.has_verdict and verdict_on(runtime, name).is_bad(runtime.clock.now()):
        note_verdict(runtime, name, differences=0, error=None)
