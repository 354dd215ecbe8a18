"""Reports on an export's outbox of HTTP posts, and hurries it along for a command."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from nsexport.config import Feed
from nsexport.config.feeds import feed_named
from nsexport.destinations.http.outbox import Outbox, Parcel
from nsexport.destinations.http.poster import can_post, take_turn
from nsexport.jobs.state import ExportState
from nsexport.operations.reports import OutboxReport
from nsexport.pipeline.runtime import Runtime

OUTBOX_ID = "outbox"
_PARCELS_COUNTED = 1000
_DELAYED_AFTER, _DELAYED_THOUGH_MOVING = timedelta(minutes=15), timedelta(hours=6)
# A command sits out the first few backoffs.
_LONGEST_WAIT = timedelta(seconds=5)
_LONGEST_WATCH = timedelta(minutes=1)
_LOOK_AGAIN_SECONDS = 0.1


def waiting_posts(runtime: Runtime, state: ExportState) -> Iterator[Parcel]:
    parcels = Outbox(runtime, state.name).parcels()
    return (one for one in parcels if one.key > (state.posts_dismissed_to or "") and one.done < one.file.rows)


def report_outbox(runtime: Runtime, name: str) -> OutboxReport | None:
    """Returns None if no event waits."""
    outbox = Outbox(runtime, name)
    unposted = waiting_posts(runtime, runtime.state_of(name)) if outbox.was_used() else ()
    if not (parcels := list(islice(unposted, _PARCELS_COUNTED))):
        return None
    standing, since = outbox.standing(), min(parcel.since for parcel in parcels)
    waiting = sum(parcel.file.rows - parcel.done for parcel in parcels)
    if not feed_named(runtime.config, name).http:
        remedy = f"Put it back, or discard them with `nsexport resolve {name} --problem {OUTBOX_ID}`."
        cause = f"There is no `http` to post them to any more. {remedy}"
        return OutboxReport(waiting=waiting, since=since, cause=cause, is_delayed=True)
    is_failing = standing.failures > 0 or any(parcel.tries for parcel in parcels)
    is_stuck = is_failing or runtime.clock.now() - max(standing.taken_at, standing.closed_until) > _DELAYED_AFTER
    return OutboxReport(
        waiting=waiting,
        since=since,
        cause=standing.cause if is_failing else None,
        is_delayed=runtime.clock.now() - since > (_DELAYED_AFTER if is_stuck else _DELAYED_THOUGH_MOVING),
    )


def try_posting_now(runtime: Runtime, feed: Feed) -> bool:
    """Tells whether any event waits."""
    outbox = Outbox(runtime, feed.name)
    if has_any := bool(feed.http and next(outbox.parcels(), None)):
        outbox.force()
        outbox.wake()
    return has_any


def see_posted(runtime: Runtime, feed: Feed, *, takes_turns: bool) -> None:
    """Returns when the outbox is empty, or its target is to be left alone for a while."""
    assert feed.http is not None
    outbox, clock = Outbox(runtime, feed.name), runtime.clock
    longest_wait, ends_at = _LONGEST_WAIT + timedelta(seconds=1 / feed.http.rate), clock.now() + _LONGEST_WATCH
    while can_post(runtime, feed.name) and ((due := outbox.next_due()) or outbox.is_in_hand()):
        if due and due - clock.now() > longest_wait and not outbox.is_in_hand():
            return
        if takes_turns:
            take_turn(runtime, feed.name)
        elif clock.now() > ends_at:
            return
        clock.sleep(_LOOK_AGAIN_SECONDS if takes_turns else 1)
