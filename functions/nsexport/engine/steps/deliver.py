from nsexport.engine.attempt import Attempt
from nsexport.engine.problems import count_problems
from nsexport.engine.state import ExportState
from nsexport.model import documents
from nsexport.model.manifest import Commit


def deliver(attempt: Attempt) -> None:
    """Works from the commit alone, so it finishes even if the export has since been changed or removed."""
    commit = commit_of(attempt)
    attempt.runtime.destinations[attempt.job.partition_info].deliver(commit, attempt)
    if commit.events:
        note_problems(attempt)


def commit_of(attempt: Attempt) -> Commit:
    assert attempt.run.commit is not None, "deliveries are a later stage than the commit"
    return documents.load(attempt.runtime.blobs, attempt.run.commit, Commit)


def note_problems(attempt: Attempt) -> None:
    count = count_problems(attempt.runtime, attempt.run.export, attempt.run.id)

    def change(state: ExportState) -> None:
        if run := state.active_run(attempt.run.id):
            run.problems = max(run.problems, count)

    if count:
        attempt.runtime.update_state(attempt.run.export, change)
