"""Whether a commit whose work files are lost can be taken back, so that the next run does its work again."""

from nsexport.jobs.job import COMMIT_JOB
from nsexport.jobs.runner import Delivered, Runner
from nsexport.jobs.state import ExportState, Run
from nsexport.model.errors import LostFileError, NotResumableError


def delivered(runner: Runner, run: Run) -> Delivered:
    deliveries = [job for job in runner.jobs(run).scan(after=COMMIT_JOB) if job.kind == "deliver"]
    if all(job.state == "complete" for job in deliveries):
        return "all"
    has_begun = (job.state == "complete" or (job.checkpoints and not job.is_atomic) for job in deliveries)
    return "part" if any(has_begun) else "nothing"


def can_undo_unseen(runner: Runner, run: Run) -> bool:
    return run.bookmark_before is not None and delivered(runner, run) == "nothing"


def needs_a_person(runner: Runner, run: Run) -> bool:
    """Tells whether replacing the run would repeat what it has delivered, where restoring its files would not."""
    return run.commit is not None and delivered(runner, run) != "all" and not can_undo_unseen(runner, run)


def undo_commit(runner: Runner, state: ExportState, run: Run) -> None:
    """A run that has delivered everything keeps its commit. The next run acknowledges what it still owes."""
    if run.commit is not None and (sent := delivered(runner, run)) != "all":
        runner.work.take_back(runner, state, run, sent)
        run.commit = run.bookmark_before = run.watermark = None
        run.rows, run.read_everything = 0, False


def with_remedy(runner: Runner, run: Run, error: LostFileError) -> NotResumableError:
    cause = f"{error.cause} Check that nothing else deletes or changes work files, as a lifecycle rule may."
    # The commit job's own copy of the run is from before its swap.
    latest = runner.state_of(run.export).active_run(run.id) or run
    if not needs_a_person(runner, latest):
        return NotResumableError(f"{cause} The next run starts afresh, and reads again whatever is not published.")
    cost = "What this run has already published or sent then goes out a second time."
    if latest.bookmark_before is None:
        cost += ' An earlier release made the commit, so see "Lost work files" in docs/guides/runbook.md first.'
    return NotResumableError(
        f"{cause} Restore the file and run `nsexport retry {run.export}`. Or run `nsexport cancel {run.export}`, "
        f"after which the next run reads the same changes again. {cost}"
    )
