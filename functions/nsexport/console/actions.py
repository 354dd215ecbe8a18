"""What an operator does to a sync, an export or a listener."""

from datetime import datetime
from zoneinfo import ZoneInfo

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from nsexport.config.days import parse_zone
from nsexport.console.asking import ask, tell
from nsexport.console.exports import feed_or_404
from nsexport.console.site import person, runtime, site
from nsexport.console.words import duration
from nsexport.model.errors import UsageError
from nsexport.model.words import counted
from nsexport.operations import cancel_run
from nsexport.operations import pause as pausing
from nsexport.operations import preview as previewing
from nsexport.operations import replay as replaying
from nsexport.operations.posting import try_posting_now
from nsexport.operations.start_run import start_by_hand
from nsexport.operations.sync_runs import start_sync_by_hand

pages = Blueprint("actions", __name__, url_prefix="/exports/<name>")


@pages.post("/run")
def run(name: str) -> Response:
    site().prepare(_feeds(name))
    if sync := site().config.syncs.get(name):
        runs = start_sync_by_hand(runtime(), sync)
        if waiting := [one.export for one in runs if one.status == "failed"]:
            tell(None, [f"These have a failed run, which must be retried first: {', '.join(waiting)}."])
        started = len(runs) - len(waiting)
        return _back(name, f"Started {counted(started, 'table')}." if started else None)
    return redirect(url_for("exports.run", name=name, run_id=start_by_hand(runtime(), name).id), 303)


@pages.post("/pause")
def pause(name: str) -> Response:
    pausing.pause(runtime(), _feeds(name))
    return _back(name, f"{name} is paused. A run that is under way goes on to its end, and nothing is lost.")


@pages.post("/resume")
def resume(name: str) -> Response:
    pausing.resume(runtime(), _feeds(name))
    return _back(name, f"{name} is resumed.")


@pages.post("/cancel")
def cancel(name: str) -> Response:
    found, question = cancel_run.what_is_cancelled(runtime(), feed_or_404(name).name)
    is_backfill = runtime().state_of(name).backfill is not None
    then = "No later run carries the backfill on." if is_backfill else "The next run reads the same changes again."
    lines = [question, f"Nothing that was published is taken back. {then}"]
    if found and not found.is_active:
        lines.insert(1, f"It has read {counted(found.round.rows_read, 'row')}.")
    ask(f"Cancel this run of {name}?", lines, "Cancel the run", _page_of(name), discards=True)
    return _back(name, cancel_run.cancel(runtime(), name, found, person().name))


@pages.post("/replay")
def replay(name: str) -> Response:
    feed, start, end = feed_or_404(name), _time("from"), _time("to")
    if end <= start:
        raise UsageError("The period ends before it begins. Swap the two times.")
    site().prepare([name])
    kept = f"Events are kept for {duration(feed.jobs.keep)}."
    if not (stored := replaying.sent_between(runtime(), feed, start, end)):
        tell(None, [f"No stored event was first sent in that period. {kept}"])
        return _back(name, None)
    lines = [replaying.describe_replay(feed, stored), f"Each has its first id and content. {kept}"]
    ask(f"Replay the events of {name}?", lines, "Send them again", _page_of(name), discards=False)
    replaying.replay(runtime(), feed, stored, person().name)
    try_posting_now(runtime(), feed)
    events = counted(sum(one.file.rows for one in stored), "event")
    return _back(name, f"Queued {events} to be posted again." if feed.http else f"Replayed {events}.")


@pages.post("/preview")
def preview(name: str) -> str:
    found = previewing.preview(runtime(), feed_or_404(name).name, lambda level, message: None)
    return render_template("preview.html", name=name, preview=found)


def _feeds(name: str) -> list[str]:
    return list(sync.exports) if (sync := site().config.syncs.get(name)) else [feed_or_404(name).name]


def _time(field: str) -> datetime:
    """The page's script fills in the viewer's zone."""
    try:
        return datetime.fromisoformat(request.form[field]).replace(tzinfo=ZoneInfo(parse_zone(request.form["zone"])))
    except ValueError:
        raise UsageError("A replay needs a day and a time for its start and for its end. Fill in both.") from None


def _page_of(name: str) -> str:
    return url_for("exports.export", name=name)


def _back(name: str, done: str | None) -> Response:
    tell(done)
    return redirect(_page_of(name), 303)
