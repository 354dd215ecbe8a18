from nsexport.model.words import counted
from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.removed import check_is_gone, dismiss_waiting, is_removed
from nsexport.operations.selection import Selection
from nsexport.operations.verdicts import note_verdict, verdict_on
from nsexport.pipeline.problems import key_of, resolve_problems
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.settlements import Settler, note_settled
from nsexport.pipeline.untaken import Untaken


def what_is_dismissed(runtime: Runtime, name: str, selection: Selection) -> list[str]:
    """Returns each part in words, for a person to agree to. Raises if another still needs it."""
    if is_removed(runtime, name):
        check_is_gone(runtime, name)
    parts = [counted(len(selection.problems), "problem")] if selection.problems else []
    if selection.unfinished and selection.unfinished.status == "failed":
        parts.append(f"the failed run {selection.unfinished.id}")
    if selection.has_verdict and verdict_on(runtime, name).is_bad(runtime.clock.now()):
        parts.append("what verify found")
    counts = {"unpublished save": selection.waiting.saves, "unposted event": selection.waiting.posts}
    return parts + [counted(count, noun) for noun, count in counts.items() if count]


def dismiss(runtime: Runtime, name: str, selection: Selection, by: str) -> None:
    """A failed run is cancelled, so its watermark stays. One that is at work is left alone."""
    if selection.unfinished and selection.unfinished.status == "failed":
        cancel_run(runtime, selection.unfinished, by)
    refused = {f"{problem.record_id}/{problem.id}" for problem in selection.problems if problem.destination}
    lost = {problem.run for problem in selection.problems if problem.destination and problem.record_id is None}
    if refused:
        Untaken(runtime, name).dismiss(lambda mark: mark.key in refused or mark.run in lost)
    settler, waiting = Settler("resolved", by), selection.waiting
    resolve_problems(runtime, name, map(key_of, selection.problems), settler)
    if selection.has_verdict and verdict_on(runtime, name).is_bad(runtime.clock.now()):
        note_verdict(runtime, name, differences=0, error=None)
        note_settled(runtime, name, "verify", "A comparison with NetSuite failed, or found differences.", settler)
    dismiss_waiting(runtime, name, waiting)
    if waiting.saves:
        note_settled(runtime, name, "save", "Saves waited to be published.", settler, waiting.saves)
    if waiting.posts:
        note_settled(runtime, name, "event", "Events waited to be posted.", settler, waiting.posts)
