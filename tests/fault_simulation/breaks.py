"""Ways to break the product, in memory, to show that the simulation notices."""

import inspect
from contextlib import contextmanager
from functools import partial
from textwrap import dedent
from unittest.mock import patch

from nsexport.destinations.files.destination import Files
from nsexport.destinations.http import client, pacing, poster
from nsexport.destinations.http.destination import Http
from nsexport.destinations.table import merging, upkeep
from nsexport.handlers.log import logger
from nsexport.jobs import rescue, runs
from nsexport.jobs.attempt import Attempt
from nsexport.jobs.slots import Slot
from nsexport.keyindex import classify
from nsexport.operations import pause, replay, retry_problems, sweep
from nsexport.pipeline import windows, work
from nsexport.pipeline.output import SliceOutput
from nsexport.pipeline.plans import plan_of
from nsexport.pipeline.steps import plan as plan_step
from nsexport.sources import details
from nsexport.sources.suiteql.reader import RangeReader
from tests.support import roles


@contextmanager
def _rewritten(function, old, new):
    source = dedent(inspect.getsource(function))
    if source.count(old) != 1:
        raise LookupError(f"{function.__qualname__} no longer holds `{old}` once. Update this break.")
    scope, original = dict(function.__globals__), function.__code__
    exec(source.replace(old, new), scope)
    function.__code__ = scope[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = original


def _watermark_before_files():
    plan = work._STEPS["plan"]

    def plan_and_move(attempt):
        def move(state):
            if (run := state.active_run(attempt.run.id)) and run.plan and state.bookmark.watermark:
                attempt.run = run
                state.bookmark.watermark = plan_of(attempt).watermark

        plan(attempt)
        attempt.runtime.update_state(attempt.run.export, move)

    return patch.dict(work._STEPS, plan=plan_and_move)


def _write_back_first(name):
    return {"once": 4, "table": 5, "files": 6, "events": 7, "http": 8}.get(name, 9)


def _record_in_log():
    emit = SliceOutput.emit

    def log_and_emit(self, rows):
        logger.info("Read a page", first=rows[:1])
        emit(self, rows)

    return patch.object(SliceOutput, "emit", log_and_emit)


_REPLAY_UNDER_NEW_IDS = """for line in sent.lines(runtime):
            line = line._replace(detail=line.detail.replace(b'"id":"', b'"id":"again-', 1))
            outbox.save(outbox.parcel_of(sent.run, line, keep_retry_data=True))"""
_EMPTY_THE_INBOX = """for item in runtime.table.query(f"inbox/{name}"):
            runtime.table.delete(item.partition, item.key)"""

BREAKS = {
    "no-overlap": partial(_rewritten, windows.look_back, "start = watermark - overlap", "return watermark"),
    "watermark-before-files": _watermark_before_files,
    "tick-before-publishing": lambda: patch.object(plan_step, "stage_for", _write_back_first),
    "manifest-before-files": partial(
        _rewritten,
        Files.deliver,
        "    sources = ",
        "    blobs.put(manifest_path(manifest.name, manifest.run), io.BytesIO(manifest.as_json().encode()))\n"
        "    sources = ",
    ),
    "forget-versions": lambda: patch.object(classify, "_is_same_version", lambda *_: False),
    "table-keeps-old-rows": partial(_rewritten, merging.Merge.do, "_key NOT IN (FROM changed)", "true"),
    "delete-needed-files": partial(
        _rewritten, upkeep._delete_spare_files, "version.needed_paths()", "{file.path for file in version.files}"
    ),
    "one-id-for-all-versions": lambda: patch.object(details, "fingerprint", lambda of: str(of.get("key"))),
    "two-runs-at-once": partial(_rewritten, runs.start, "state.run is None or state.run.is_final", "True"),
    "no-slot-limit": lambda: patch.object(Slot, "take", lambda *_, **__: True),
    "no-yielding": lambda: patch.object(Slot, "is_wanted", lambda _: False),
    "no-fencing": partial(_rewritten, Attempt._write, "raise LeaseLost", "job.lease = job.lease or self.job.lease"),
    "no-rescue": partial(_rewritten, rescue._revive, "job.lease and job.lease.is_over(now, runtime.process)", "False"),
    "missing-grant": partial(roles.revoked, "sweep", "s3:GetObject"),
    "no-recount": lambda: patch.object(RangeReader, "read", RangeReader._page_to_end),
    "record-in-log": _record_in_log,
    "drop-failed-posts": partial(_rewritten, poster._Turn._wait_again, "self.outbox.save(failed)", "pass"),
    "drop-refused-posts": lambda: patch.object(poster._Turn, "_give_up", lambda *_: None),
    "retry-posts-nothing": partial(_rewritten, retry_problems._post_again, "outbox.save(", "("),
    "repeat-with-other-content": partial(
        _rewritten, poster._Turn._wait_again, "parcel.run, line,", "parcel.run, Line(b' ' + line.detail),"
    ),
    "replay-with-new-ids": partial(
        _rewritten,
        replay.replay,
        "outbox.add_file(sent.run, sent.file, keep_retry_data=True, settles=True)",
        _REPLAY_UNDER_NEW_IDS,
    ),
    "replay-skips-files": partial(_rewritten, replay.replay, 'stored if "http"', 'stored[1::2] if "http"'),
    "sign-without-body": partial(_rewritten, client.Target.post, ".encode() + body", ".encode()"),
    "no-rate": partial(_rewritten, pacing.Pacer._next, "1 / self.rate", "0"),
    "no-retry-after": lambda: patch.object(client, "_retry_at", lambda *_: None),
    "two-posters-at-once": partial(
        _rewritten, poster.take_turn, "if standing.lease and standing", "if False and standing"
    ),
    "no-sweep-of-outbox": lambda: patch.object(sweep, "wake_if_due", lambda *_: None),
    "tick-before-taken": lambda: patch.object(Http, "_hold_write_backs", lambda *_: None),
    "wait-for-target": partial(
        _rewritten,
        Http._post_while_target_answers,
        "is_open and next(outbox.fresh.scan(), None)",
        "next(outbox.parcels(), None)",
    ),
    "run-while-paused": partial(_rewritten, runs.check_not_paused, "if state.paused_at:", "if False:"),
    "post-while-paused": partial(_rewritten, poster.can_post, " and not runtime.state_of(name).paused_at", ""),
    "resume-drops-saves": partial(_rewritten, pause.resume, "wake_if_due(runtime, name)", _EMPTY_THE_INBOX),
    "resume-skips-the-pause": partial(
        _rewritten,
        pause.resume,
        "if state.paused_at:",
        "if state.paused_at:\n            state.bookmark.watermark = state.bookmark.watermark and runtime.clock.now()",
    ),
}
