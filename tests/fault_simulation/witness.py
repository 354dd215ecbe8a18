"""The promises that must hold at every instant, judged as each write lands."""

import json
from collections import Counter, defaultdict
from datetime import datetime

from tests.fault_simulation.feeds import SAMPLE
from tests.fault_simulation.iceberg import Tables
from tests.fault_simulation.published import Publication, began, current_state, is_whole, rows_in, since_full_load
from tests.fault_simulation.shouting import is_poison
from tests.fault_simulation.truth import described


class Witness:
    def __init__(self, stack, feeds, truth, target, scheduler, trace, paused_since):
        self._files, self._views, self._truth, self._scheduler = stack.blobs.files, feeds.views, truth, scheduler
        self._target, self._paused_since = target, paused_since
        self._require, self._note = trace.require, trace.note
        self._stored, self._jobs, self._tables = {}, {}, Tables(self._files, trace.require)
        self.states, self.publications, self.watermarks = {}, defaultdict(list), defaultdict(set)
        # By feed, when the latest ordinary run that succeeded began.
        self.polled_at = {}
        # By table: since when the role cannot see it, or cannot see all of it.
        self.hidden_since = {}

    def watch(self, name, args, result):
        if name == "table.put" and result:
            if args[0].partition == "exports":
                self._see_state(args[0].key, json.loads(args[0].body))
            elif args[0].partition == "targets":
                self._target.see_lease(args[0].key, json.loads(args[0].body).get("lease"))
            elif args[0].partition.startswith("jobs/"):
                self._see_job(f"{args[0].partition}/{args[0].key}", json.loads(args[0].body))
        elif name in ("blobs.put", "blobs.copy"):
            self._see_file(args[name == "blobs.copy"])
        elif name == "tables.swap" and result:
            self._tables.see_swap(args[0], args[2])
        elif name == "blobs.delete":
            self._tables.see_deletion(args[0])
            self._require(not self._stored.keys() & set(args[0]), 2, f"a published file was deleted: {args[0]}")

    def see_request(self, call):
        if call.action == "patch":
            id = call.path.rpartition("/")[2]
            is_out = any(row["_key"] == id for row in self.rows("new_vendors"))
            self._require(is_out, 1, f"vendor {id} is ticked, and is not published")
            endpoint = self._target.endpoints["new_vendors"]
            is_taken = any(json.loads(endpoint.bodies[event])["record_id"] == id for event in endpoint.taken)
            self._require(is_taken, 1, f"vendor {id} is ticked, and the target has not taken it")

    def rows(self, name):
        return [row for one in self.publications[name] for row in one.rows]

    def run(self, name):
        return self.states.get(name, {}).get("run") or {}

    def is_running(self, name):
        return self.run(name).get("status") in ("pending", "running")

    def holdings(self, name):
        """Returns the markers by id, in each place that the export writes to."""
        view = self._views[name]
        table = {int(row["_key"]): row[view.column] for row in self._tables.rows.get(name, ())}
        return {
            place: table if place == "table" else current_state(self.publications[name], view.column)
            for place in view.to
        }

    def _see_state(self, name, state):
        before, was = self.run(name), self.states.get(name, {}).get("bookmark", {}).get("watermark")
        self.states[name] = state
        run, watermark = self.run(name), state["bookmark"].get("watermark")
        self._require((watermark or "") >= (was or ""), 1, f"the watermark of {name} went from {was} to {watermark}")
        if watermark:
            self.watermarks[name].add(watermark)
        if before and run["id"] != before["id"]:
            is_over = before["status"] not in ("pending", "running")
            self._require(is_over, 4, f"{name} began {run['id']} while {before['id']} was {before['status']}")
        if run and name in self._paused_since:
            is_carried_on = before.get("status") == "failed" and run["status"] in ("pending", "running")
            is_started = run["id"] != before.get("id") or is_carried_on
            self._require(not is_started, 4, f"{name} is paused, and starts {run['id']}")
        if run and (run["id"], run["status"]) != (before.get("id"), before.get("status")):
            self._note(f"RUN {name} {run['id']} {run['status']} {run.get('error') or ''}")
            self._require(run["status"] != "failed" or run.get("error"), 7, f"{name} failed with no cause")
            if run["status"] == "succeeded":
                self._see_success(name, run, state["bookmark"])

    def _see_success(self, name, run, bookmark):
        if not run.get("purpose"):
            self.polled_at[name] = datetime.fromisoformat(run["started_at"])
        is_whole_read = run.get("read_everything") or (run.get("comparison") or {}).get("is_whole_pass")
        starts = [is_whole_read and run["started_at"], (bookmark.get("reconciled") or {}).get("started_at")]
        compared_at = self._truth.compared_at
        compared_at[name] = max([compared_at[name], *map(datetime.fromisoformat, filter(None, starts))])

    def _see_job(self, key, job):
        before, self._jobs[key] = self._jobs.get(key), job
        if before and any(job.get(field) != before.get(field) for field in ("cursor", "slices", "checkpoints")):
            holder, writer = (before.get("lease") or {}).get("process"), self._scheduler.current.owner.id
            self._require(holder == writer, 6, f"{writer} moved the checkpoint of {key}, which {holder} holds")
            self._require(job["rows_read"] >= before["rows_read"], 6, f"{key} fell back behind its checkpoint")

    def _see_file(self, path):
        name, folder, *_ = path.split("/")
        if name.startswith(".") or folder not in ("data", "runs"):
            return
        is_new, content = path not in self._stored, self._files[path]
        self._require(self._stored.setdefault(path, content) == content, 2, f"{path} was rewritten")
        if is_new and folder == "runs":
            self._see_manifest(name, json.loads(content))

    def _see_manifest(self, name, manifest):
        label, earlier = f"{name} {manifest['run']}", self.publications[name]
        self._require(
            all(is_whole(self._files, file) for file in manifest["files"]), 2, f"{label} names a missing file"
        )
        rows = [row for file in manifest["files"] for row in rows_in(file["path"], self._files[file["path"]])]
        self._require(len(rows) == manifest["rows"], 2, f"{label} miscounts its rows")
        self._require(all(row["_run"] == manifest["run"] for row in rows), 2, f"{label} holds another run's rows")
        self._require(all(one.manifest["run"] < manifest["run"] for one in earlier), 4, f"{label} was overtaken")
        earlier.append(Publication(self._scheduler.now(), manifest, rows))
        if view := self._views.get(name):
            self._check_rows(label, name, earlier)
            self._check_complete(label, name, earlier)
            if "table" in view.to:
                self.check_table(name)

    def check_table(self, name):
        """A run reaches its table before its files, so at each manifest the two have to agree."""
        view = self._views[name]
        held = Counter((int(row["_key"]), row[view.column]) for row in self._tables.rows.get(name, ()))
        published = Counter(current_state(self.publications[name], view.column).items())
        self._require(
            held == published, 2, f"the table {name} and its files differ: {(held - published) + (published - held)}"
        )

    def _check_rows(self, label, name, publications):
        view, (_, manifest, rows) = self._views[name], publications[-1]
        self._require(len({row["_key"] for row in rows}) == len(rows), 2, f"{label} holds a key twice")
        for row in rows:
            shown = [self._truth.shown(name, one.marker) for one in self._truth.versions(name, int(row["_key"]))]
            if row["_op"] == "delete":
                is_gone = not shown or None in shown or int(row["_key"]) in self._truth.given_up(name)
                self._require(is_gone, 7, f"{label} deletes the live {row['_key']}")
            else:
                self._require(row[view.column] in shown, 9, f"{label} holds text that was never saved: {row}")
                is_shouted = view.part != "transform" or row.get("loud") == row[view.column].upper()
                self._require(is_shouted, 7, f"{label} holds a row that is not transformed: {row}")
        if view.mode in ("delta", "once"):
            self._check_no_repeat(label, view, publications)
        if (hidden_since := self.hidden_since.get(view.table)) and manifest["purpose"] != "reconcile":
            self._require(began(manifest) <= hidden_since, 7, f"{label} succeeded on a table that it cannot see")

    def _check_no_repeat(self, label, view, publications):
        """A backfill or a repair is asked to publish rows again, and a transform may drop a record more than once.

        A pass cannot tell a save from drift in a search with no timestamp column, so the next poll announces it too.
        """
        rereads = ("backfill", "repair", "reconcile") if view.part == "search" else ("backfill", "repair")
        counts = Counter(
            (row["_key"], row.get(view.column))
            for one in since_full_load(publications)
            for row in one.rows
            if one.manifest["purpose"] not in rereads
            and not (view.part == "transform" and (row["_op"] == "delete" or one.manifest["kept"]))
        )
        repeats = [version for version, count in counts.items() if count > 1]
        self._require(not repeats, 2, f"{label} publishes {repeats} again")

    def _check_complete(self, label, name, publications):
        """A record that was last saved before the watermark, or before a snapshot began, must read as it is now."""
        view, (_, manifest, rows) = self._views[name], publications[-1]
        if view.mode == "limit":
            self._require(len(rows) == SAMPLE, 7, f"{label} succeeded with {len(rows)} rows")
        if view.mode not in ("delta", "all"):
            return
        as_of = datetime.fromisoformat(manifest["watermark"]) if view.mode == "delta" else began(manifest)
        state = current_state(publications, view.column)
        wrong = self._truth.wrong(name, state, as_of, began(manifest) if manifest["full_load"] else None)
        if manifest["purpose"] == "backfill":
            start, end = (datetime.fromisoformat(manifest["window"][edge]) for edge in ("start", "end"))
            read = self._truth.wrong(name, state, began(manifest), began(manifest))
            wrong |= {id: last for id, last in read.items() if last.timestamp and start <= last.timestamp < end}
        if view.part == "transform":
            wrong = {id: last for id, last in wrong.items() if not (last.marker and is_poison(last.marker))}
        self._require(not wrong, 1 if view.mode == "delta" else 7, f"after {label}, {described(wrong, state)}")
