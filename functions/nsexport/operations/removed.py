"""What an export or a listener that is no longer in the file has left open."""

from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from nsexport.config.feeds import feeds_of
from nsexport.destinations.http.outbox import Outbox
from nsexport.jobs.state import ExportState
from nsexport.model.errors import UsageError
from nsexport.operations.deployed import last_deployed
from nsexport.operations.posting import waiting_posts
from nsexport.operations.reports import RemovedReport, report_run
from nsexport.pipeline.problems import newest_problems
from nsexport.pipeline.runtime import Runtime
from nsexport.pipeline.untaken import Untaken
from nsexport.sources.heard import ever_listened
from nsexport.sources.saves import inbox_of


def removed_names(runtime: Runtime) -> list[str]:
    """A name that was renamed does not count, since the new name has taken over all that it left."""
    listeners = [name for name in ever_listened(runtime.table) if name not in runtime.config.listeners]
    names = sorted({*runtime.removed, *listeners} - runtime.config.exports.keys())
    return [name for name in names if not runtime.state_of(name).renamed_to]


def is_removed(runtime: Runtime, name: str) -> bool:
    return name not in feeds_of(runtime.config) and name in removed_names(runtime)


def left_open(runtime: Runtime) -> list[RemovedReport]:
    reports = (report_removed(runtime, name) for name in removed_names(runtime))
    return [one for one in reports if one.unfinished_run or one.open_problems or one.waiting_saves or one.waiting_posts]


def report_removed(runtime: Runtime, name: str) -> RemovedReport:
    state, waiting = runtime.state_of(name), what_waits(runtime, name)
    return RemovedReport(
        name=name,
        heir=_heir_of(runtime, name),
        unfinished_run=report_run(state.run) if state.run and not state.run.is_final else None,
        open_problems=sum(1 for _ in newest_problems(runtime, name)),
        waiting_saves=waiting.saves,
        waiting_posts=waiting.posts,
    )


def waiting_saves(runtime: Runtime, state: ExportState) -> list[tuple[str, datetime]]:
    """Returns the key and the arrival of each unpublished save that nobody has given up, oldest first."""
    inbox = inbox_of(runtime, state.name, state)
    later = (one for one in inbox.waiting() if one.key > (state.saves_dismissed_to or ""))
    return [(one.key, one.received_at) for one in later if inbox.is_pending(one)]


def check_is_gone(runtime: Runtime, name: str) -> None:
    """What a person gives up must not be anything that a stack or a new name is about to publish."""
    if name in last_deployed(runtime).exports:
        raise UsageError(f"{name} is not in this file, and is still deployed. Deploy the file, and wait a minute.")
    if heir := _heir_of(runtime, name):
        raise UsageError(f"{heir} is about to take over what {name} has left. Resolve it under that name afterwards.")


def _heir_of(runtime: Runtime, name: str) -> str | None:
    return next((feed.name for feed in runtime.config.feeds if name in feed.renamed_from), None)


class Waiting(NamedTuple):
    """Holds what a person is asked to give up. The last keys keep anything that arrives later out of it."""

    saves: int = 0
    posts: int = 0
    last_save: str | None = None
    last_post: str | None = None


def what_waits(runtime: Runtime, name: str, *, saves: bool = True, posts: bool = True) -> Waiting:
    state = runtime.state_of(name)
    keys = [key for key, _ in waiting_saves(runtime, state)] if saves else []
    parcels = list(waiting_posts(runtime, state)) if posts else []
    return Waiting(
        saves=len(keys),
        posts=sum(parcel.file.rows - parcel.done for parcel in parcels),
        last_save=max(keys, default=None),
        last_post=max((parcel.key for parcel in parcels), default=None),
    )


def dismiss_waiting(runtime: Runtime, name: str, waiting: Waiting) -> None:
    """Only the sweep's role may delete saves and posts, so this marks them for `delete_dismissed`."""

    def change(state: ExportState) -> None:
        state.saves_dismissed_to = waiting.last_save or state.saves_dismissed_to
        state.posts_dismissed_to = waiting.last_post or state.posts_dismissed_to

    if waiting.posts:
        Untaken(runtime, name).dismiss(lambda _: True)
    runtime.update_state(name, change)


def delete_dismissed(runtime: Runtime, state: ExportState) -> None:
    # An unfinished run may have planned to read the saves.
    last_save = None if state.run and not state.run.is_final else state.saves_dismissed_to
    last_post = state.posts_dismissed_to
    if not (last_save or last_post):
        return

    def change(latest: ExportState) -> None:
        if latest.saves_dismissed_to == last_save:
            latest.saves_dismissed_to = None
        if latest.posts_dismissed_to == last_post:
            latest.posts_dismissed_to = None

    inbox, outbox = inbox_of(runtime, state.name, state), Outbox(runtime, state.name)
    for message in takewhile(lambda message: message.key <= (last_save or ""), inbox.waiting()):
        inbox.remove(message)
    for parcel in [parcel for parcel in outbox.parcels() if parcel.key <= (last_post or "")]:
        outbox.advance(parcel.model_copy(update={"done": parcel.file.rows}))
    runtime.update_state(state.name, change)
