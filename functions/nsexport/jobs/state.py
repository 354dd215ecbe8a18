"""An export's watermark and latest run share one item, so starting, committing and cancelling are each one swap."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from nsexport.jobs.job import PLAN_JOB, Policy
from nsexport.model.bookmark import Bookmark
from nsexport.model.reconciling import Comparison
from nsexport.model.source import Traits
from nsexport.model.stored import Part, Stored

Purpose = Literal["backfill", "repair", "reconcile"]
_RECENT_RUNS = 16


class Period(Part):
    """A backfill reads the timestamps from `start` up to but not including `end`."""

    start: datetime
    end: datetime
    done_to: datetime


class Batch(Part):
    """One trigger of the sync with this name started several runs."""

    name: str
    id: str
    # A person may just have changed the role, so the sources that were absent are tried at once.
    tries_absent: bool = False


class Round(Part):
    """A round is one pass over a run's jobs.

    Carrying a run on starts a new round, which skips the jobs that are complete.
    """

    number: int = 0
    last_dispatched: str = PLAN_JOB
    open_jobs: list[str] = [PLAN_JOB]
    errors: int = 0
    errors_in_a_row: int = 0
    first_error: str | None = None
    rows_read: int = 0
    rejected: int = 0
    checkpoints: int = 0
    needs_restart: bool = False


class Run(Stored):
    format_version: int = 2
    id: str
    export: str
    # This is the table of the configuration file that defines the export.
    owner: str
    # Event ids are made of this name, which the export had before any rename.
    first_name: str | None = None
    mode: str
    definition: str
    policy: Policy
    # This is None for a run that moves the watermark.
    purpose: Purpose | None = None
    repair: str | None = None
    comparison: Comparison | None = None
    batch: Batch | None = None
    # It gets a slot only when no other run wants one.
    is_background: bool = False
    traits: Traits = Field(default_factory=Traits)
    is_announced: bool = False
    status: Literal["pending", "running", "succeeded", "failed", "cancelled"] = "pending"
    started_at: datetime
    finished_at: datetime | None = None
    round: Round = Field(default_factory=Round)
    width: int = 1
    plan: str | None = None
    commit: str | None = None
    # The plan read the source's clock at this instant.
    as_of: datetime | None = None
    # The plan found no such source, so the run has no other job.
    is_absent: bool = False
    # The commit replaced this bookmark. Its blobs are kept until the run is over, so the commit can be undone.
    bookmark_before: Bookmark | None = None
    expected_rows: int | None = None
    source_empty: bool = False
    # It read again every row that an earlier run rejected.
    read_everything: bool = False
    rows: int = 0
    events: int = 0
    rejected: int = 0
    dropped: int = 0
    rounded: int = 0
    withheld: list[str] = []
    problems: int = 0
    watermark: datetime | None = None
    error: str | None = None
    checkpoints_at_failure: int | None = None
    # The run failed again with no progress since the failure before.
    stalled: bool = False
    # It failed, and a new run took its place.
    replaced: bool = False

    @property
    def number(self) -> str:
        return self.id.rpartition("-")[2]

    @property
    def is_active(self) -> bool:
        return self.status in ("pending", "running")

    @property
    def is_share(self) -> bool:
        """Tells whether it was started to reconcile, and not by a person."""
        return self.comparison is not None and not self.comparison.is_whole_pass

    @property
    def rows_published(self) -> int:
        return self.rows if self.status == "succeeded" else 0

    @property
    def events_sent(self) -> int:
        return self.events if self.status == "succeeded" else 0

    @property
    def is_final(self) -> bool:
        """A final run never changes again."""
        return self.replaced or self.status in ("succeeded", "cancelled")


class Outcome(Part):
    """Holds what `run.succeeded` and `run.failed` say. The fields are part of the public surface."""

    run: str
    status: str
    rows: int
    events: int = 0
    rejected: int = 0
    problems: int
    started_at: datetime
    finished_at: datetime
    watermark: datetime | None
    error: str | None


class Notice(Part):
    outcome: Outcome
    round: int
    max_tries: int
    tries: int = 0


class Stop(Part):
    cause: str
    at: datetime


class ExportState(Stored):
    format_version: int = 2
    name: str
    bookmark: Bookmark = Field(default_factory=Bookmark)
    run: Run | None = None
    runs_started: int = 0
    last_trigger: datetime | None = None
    last_success_at: datetime | None = None
    # Every change before this instant, by the source's clock, has been delivered.
    complete_to: datetime | None = None
    rows_ever_published: int = 0
    # The source was found absent at this instant, by its clock.
    absent_at: datetime | None = None
    paused_at: datetime | None = None
    resumed_at: datetime | None = None
    # Some run has got as far as a plan, so the source was there.
    was_planned: bool = False
    # A run failed, and since then none has succeeded and nobody has cancelled one.
    failing: bool = False
    tidied_at: datetime | None = None
    notices: list[Notice] = []
    backfill: Period | None = None
    # A trigger came during a run that leaves the watermark.
    poll_owed: bool = False
    full_load_owed: bool = False
    # A person has agreed that the owed full load keeps no earlier version of a row that it rejects.
    may_drop_rejected: bool = False
    has_resolved_problems: bool = False
    # The sweep found no problem open, and none has been stored since. `problem_check` names a look that is under way.
    has_no_problem: bool = False
    problem_check: str | None = None
    # Each has the status and the rows of a run before the latest, oldest first.
    earlier_runs: list[tuple[str, int]] = []
    reconcile_owed: Comparison | None = None
    # The latest reconciling run failed so. A poll that succeeds does not settle that.
    reconcile_error: str | None = None
    # It was a whole pass, so only another can settle that.
    has_failed_pass: bool = False
    # It has taken over from these names, oldest first. A name that it came back to is among them.
    earlier_names: list[str] = []
    # No run starts under this name any more, and its bookmark never moves again.
    renamed_to: str | None = None
    # No run starts until a person has settled a doubt about the name.
    stopped: Stop | None = None
    # A person gave up what waited to be published, and to be posted, when it was removed, up to these keys.
    posts_dismissed_to: str | None = None
    saves_dismissed_to: str | None = None

    @property
    def first_name(self) -> str:
        return self.earlier_names[0] if self.earlier_names else self.name

    @property
    def names(self) -> list[str]:
        """Returns each name that may hold something of its own, the present one first."""
        return list(dict.fromkeys([self.name, *reversed(self.earlier_names)]))

    @property
    def recent_runs(self) -> list[tuple[str, int]]:
        """A share of reconciling that succeeded is left out, so the exports of a sync keep in step."""
        run = self.run
        latest = [(run.status, run.rows_published)] if run and not (run.is_share and run.status != "failed") else []
        return [*self.earlier_runs, *latest][-_RECENT_RUNS:]

    @property
    def is_failing(self) -> bool:
        return self.failing or self.reconcile_error is not None or self.stopped is not None

    def active_run(self, run_id: str) -> Run | None:
        return self.run if self.run and self.run.id == run_id and self.run.is_active else None
