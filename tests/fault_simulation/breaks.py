"""Ways to break the product, in memory, to show that the simulation notices."""

import inspect
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from textwrap import dedent
from typing import NamedTuple
from unittest.mock import patch

from nsexport.destinations.files.destination import Files
from nsexport.destinations.http import client, pacing, poster
from nsexport.destinations.http.destination import Http
from nsexport.destinations.table import merging, upkeep
from nsexport.handlers.log import logger
from nsexport.jobs import logins, rescue, runs
from nsexport.jobs.attempt import Attempt
from nsexport.jobs.line import Board
from nsexport.jobs.slots import Slot
from nsexport.keyindex import classify
from nsexport.model.errors import TransientError
from nsexport.netsuite import transport, visibility
from nsexport.netsuite.auth import OAuth2Login
from nsexport.operations import pause, replay, retry_problems, start_run, status, sweep, sync_events
from nsexport.operations.verdicts import Verdict
from nsexport.operations.verify import verify
from nsexport.operations.verify.compare import Comparison
from nsexport.pipeline import reconciling, windows, work
from nsexport.pipeline.deduplication import Deduplicator
from nsexport.pipeline.output import SliceOutput
from nsexport.pipeline.plans import plan_of
from nsexport.pipeline.steps import plan as plan_step
from nsexport.sources import details
from nsexport.sources.suiteql import overlap, source
from nsexport.sources.suiteql.reader import RangeReader
from tests.support import roles


class Break(NamedTuple):
    # A seed has to play these parts to meet it.
    parts: str
    patch: Callable

    @property
    def plot(self):
        return frozenset(self.parts.split(","))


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


def _token_in_log():
    fetch = OAuth2Login._fetch_token

    def fetch_and_log(self):
        logger.info("Logged in", header=(token := fetch(self)).header)
        return token

    return patch.object(OAuth2Login, "_fetch_token", fetch_and_log)


_REPLAY_UNDER_NEW_IDS = """for line in sent.lines(runtime):
                line = line._replace(detail=line.detail.replace(b'"id":"', b'"id":"again-', 1))
                outbox.save(outbox.parcel_of(sent.run, line, keep_retry_data=True))"""
_SKIP_THE_PAUSE = """if state.paused_at:
            state.bookmark.watermark = state.bookmark.watermark and runtime.clock.now()"""
_EMPTY_THE_INBOX = """for item in runtime.table.query(f"inbox/{name}"):
            runtime.table.delete(item.partition, item.key)"""

BREAKS = {
    "no-overlap": Break(
        "in_parquet,lines", partial(_rewritten, windows.look_back, "start = watermark - overlap", "return watermark")
    ),
    "watermark-before-files": Break("in_parquet,search", _watermark_before_files),
    "tick-before-publishing": Break("new_vendors", lambda: patch.object(plan_step, "stage_for", _write_back_first)),
    "manifest-before-files": Break(
        "snapshot,in_parquet",
        partial(
            _rewritten,
            Files.deliver,
            "    sources = ",
            "    blobs.put(manifest_path(manifest.name, manifest.run), io.BytesIO(manifest.as_json().encode()))\n"
            "    sources = ",
        ),
    ),
    "forget-versions": Break("in_parquet", lambda: patch.object(classify, "_is_same_version", lambda *_: False)),
    "table-keeps-old-rows": Break("lines", partial(_rewritten, merging.Merge.do, "_key NOT IN (FROM changed)", "true")),
    "delete-needed-files": Break(
        "customers,lines",
        partial(
            _rewritten, upkeep._delete_spare_files, "version.needed_paths()", "{file.path for file in version.files}"
        ),
    ),
    "one-id-for-all-versions": Break(
        "customers", lambda: patch.object(details, "fingerprint", lambda of: str(of.get("key")))
    ),
    "two-runs-at-once": Break(
        "in_parquet,snapshot,search", partial(_rewritten, runs.start, "state.run is None or state.run.is_final", "True")
    ),
    "no-slot-limit": Break("snapshot,sync,lines,search", lambda: patch.object(Slot, "take", lambda *_, **__: True)),
    "no-yielding": Break("race", lambda: patch.object(Slot, "is_wanted", lambda _: False)),
    "no-waking": Break("race", lambda: patch.object(Board, "wake", lambda *_: [])),
    "skip-changed-buckets": Break(
        "mass-update,in_parquet", partial(_rewritten, overlap._skipped, "except_buckets=differing", "except_buckets=[]")
    ),
    "no-fencing": Break(
        "staff,snapshot,lines",
        partial(_rewritten, Attempt._write, "raise LeaseLost", "job.lease = job.lease or self.job.lease"),
    ),
    "no-rescue": Break(
        "staff,snapshot,lines",
        partial(_rewritten, rescue._revive, "job.lease and job.lease.is_over(now, runtime.process)", "False"),
    ),
    "missing-grant": Break("customers,saves", partial(roles.revoked, "sweep", "s3:GetObject")),
    "no-recount": Break("snapshot,in_parquet", lambda: patch.object(RangeReader, "read", RangeReader._page_to_end)),
    "record-in-log": Break("snapshot", _record_in_log),
    "drop-failed-posts": Break(
        "customers,new_vendors,saves", partial(_rewritten, poster._Turn._wait_again, "self.outbox.save(failed)", "pass")
    ),
    "drop-refused-posts": Break(
        "customers,new_vendors,saves", lambda: patch.object(poster._Turn, "_give_up", lambda *_: None)
    ),
    "retry-posts-nothing": Break(
        "customers,new_vendors,saves", partial(_rewritten, retry_problems._post_again, "outbox.save(", "(")
    ),
    "repeat-with-other-content": Break(
        "customers,new_vendors,saves",
        partial(_rewritten, poster._Turn._wait_again, "parcel.run, line,", "parcel.run, Line(b' ' + line.detail),"),
    ),
    "replay-with-new-ids": Break(
        "customers,new_vendors,saves",
        partial(
            _rewritten,
            replay.replay,
            "outbox.add_file(sent.run, sent.file, keep_retry_data=True, resent_by=by)",
            _REPLAY_UNDER_NEW_IDS,
        ),
    ),
    "replay-skips-files": Break(
        "customers,new_vendors,saves",
        partial(_rewritten, replay.replay, "stored:\n            outbox", "stored[1::2]:\n            outbox"),
    ),
    "sign-without-body": Break(
        "customers,new_vendors,saves", partial(_rewritten, client.Target.post, ".encode() + body", ".encode()")
    ),
    "no-rate": Break("customers,new_vendors,saves", partial(_rewritten, pacing.Pacer._next, "1 / self.rate", "0")),
    "no-retry-after": Break("customers,new_vendors,saves", lambda: patch.object(client, "_retry_at", lambda *_: None)),
    "two-posters-at-once": Break(
        "customers,new_vendors,saves",
        partial(_rewritten, poster.take_turn, "if standing.lease and standing", "if False and standing"),
    ),
    "no-sweep-of-outbox": Break(
        "customers,new_vendors,saves", lambda: patch.object(sweep, "wake_if_due", lambda *_: None)
    ),
    "tick-before-taken": Break("new_vendors", lambda: patch.object(Http, "_hold_write_backs", lambda *_: None)),
    "wait-for-target": Break(
        "customers,new_vendors,saves",
        partial(
            _rewritten,
            Http._post_while_target_answers,
            "is_open and next(outbox.fresh.scan(), None)",
            "next(outbox.parcels(), None)",
        ),
    ),
    "run-while-paused": Break(
        "customers", partial(_rewritten, runs.check_not_paused, "if state.paused_at:", "if False:")
    ),
    "post-while-paused": Break(
        "customers,new_vendors,saves",
        partial(_rewritten, poster.can_post, "state.paused_at or ", ""),
    ),
    "resume-drops-saves": Break(
        "saves", partial(_rewritten, pause.resume, "wake_if_due(runtime, name)", _EMPTY_THE_INBOX)
    ),
    "resume-skips-the-pause": Break(
        "customers",
        partial(
            _rewritten,
            pause.resume,
            "if state.paused_at:",
            _SKIP_THE_PAUSE,
        ),
    ),
    "keep-revoked-token": Break(
        "oauth2,in_parquet,search", partial(_rewritten, OAuth2Login.send, "if token is cached and", "if False and")
    ),
    "token-in-log": Break("oauth2,snapshot", _token_in_log),
    "no-login-pause": Break(
        "refused-logins,in_parquet,snapshot,sync", lambda: patch.object(logins, "note_refused", lambda *_: True)
    ),
    "forget-abandoned-requests": Break(
        "timeouts,lines,search,sync,snapshot", lambda: patch.object(transport, "RequestAbandonedError", TransientError)
    ),
    "no-repeated-hour": Break(
        "daylight-saving,in_parquet", partial(_rewritten, windows.look_back, "first_pass == second_pass", "True")
    ),
    "no-check-of-role": Break(
        "narrow-role,snapshot,in_parquet", lambda: patch.object(visibility, "check_still_sees", lambda *_: None)
    ),
    "accepting-loss-does-nothing": Break(
        "narrow-role,in_parquet", lambda: patch.object(start_run, "note_visibility", lambda *_: None)
    ),
    "verify-overlooks-extra-rows": Break(
        "verify,in_parquet", partial(_rewritten, Comparison._list, "self._note(self.differences.gone, ours)", "pass")
    ),
    "verify-blames-right-rows": Break(
        "verify,in_parquet", partial(_rewritten, Comparison._judge, "ours.timestamp == theirs.timestamp", "False")
    ),
    "repair-deletes-nothing": Break(
        "verify,in_parquet", partial(_rewritten, verify._repair_of, "gone=list(found.gone)", "gone=[]")
    ),
    "backfill-skips-changed-rows": Break(
        "backfill,in_parquet",
        partial(_rewritten, classify.classify, "True, entry=entry if has_drifted else owed", "False"),
    ),
    "backfill-swallows-events": Break(
        "backfill,customers", partial(_rewritten, classify.classify, "entry if has_drifted else owed", "entry")
    ),
    "never-reconcile": Break("reconcile,in_parquet", lambda: patch.object(reconciling, "_is_due", lambda *_: False)),
    "reconcile-keeps-vanished-rows": Break(
        "reconcile,in_parquet", lambda: patch.object(source, "remove_vanished", lambda *_: None)
    ),
    "early-sync-event": Break("sync", partial(_rewritten, sync_events.complete_to, "min(", "max(")),
    "dropped-record-stays": Break(
        "transform",
        partial(_rewritten, Deduplicator.note_held, "is KeyState.CURRENT", "is KeyState.CURRENT and not is_dropped"),
    ),
    "retry-reads-no-row": Break("transform", lambda: patch.object(retry_problems, "_read_again", lambda *_: False)),
    "ok-despite-problems": Break("transform", lambda: patch.object(status, "may_have_problems", lambda _: False)),
    "ok-despite-verdict": Break("verify,in_parquet", lambda: patch.object(Verdict, "is_bad", lambda *_: False)),
    "ok-despite-failure": Break(
        "narrow-role,in_parquet", partial(_rewritten, status._report_export, "state.is_failing", "False")
    ),
    "ok-before-delivery": Break(
        "sync", partial(_rewritten, status._report_export, "state.run and state.run.is_active", "False")
    ),
}
