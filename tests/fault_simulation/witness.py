"""The promises that must hold at every instant, judged as each write lands."""

import json
from collections import Counter, defaultdict
from datetime import datetime

from tests.fault_simulation.feeds import SAMPLE, VIEWS, WITH_TABLES
from tests.fault_simulation.iceberg import Tables
from tests.fault_simulation.published import Publication, current_state, is_whole, rows_in, since_full_load


class Witness:
    def __init__(self, stack, account, target, scheduler, trace, paused_since):
        self._files, self._account, self._scheduler = stack.blobs.files, account, scheduler
        self._target, self._paused_since = target, paused_since
        self._require, self._note = trace.require, trace.note
        self._stored, self._jobs, self._tables = {}, {}, Tables(self._files, trace.require)
        self.states, self.publications, self.watermarks = {}, defaultdict(list), defaultdict(set)
        # By table: since when the role cannot see it.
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
        if view := VIEWS.get(name):
            self._check_rows(label, view, earlier)
            self._check_complete(label, view, earlier)
        if name in WITH_TABLES:
            self.check_table(name)

    def check_table(self, name):
        """A run reaches its table before its files, so at each manifest the two have to agree."""
        view = VIEWS[name]
        held = Counter((int(row["_key"]), row[view.column]) for row in self._tables.rows.get(name, ()))
        published = Counter(current_state(self.publications[name], view.column).items())
        self._require(
            held == published, 2, f"the table {name} and its files differ: {(held - published) + (published - held)}"
        )

    def _check_rows(self, label, view, publications):
        history, (_, manifest, rows) = self._account.history[view.table], publications[-1]
        self._require(len({row["_key"] for row in rows}) == len(rows), 2, f"{label} holds a key twice")
        for row in rows:
            versions = history.get(int(row["_key"]), [])
            if row["_op"] == "delete":
                self._require(not versions or not versions[-1].marker, 7, f"{label} deletes the live {row['_key']}")
            else:
                is_true = row[view.column] in [version.marker for version in versions]
                self._require(is_true, 8, f"{label} holds text that was never saved: {row}")
        if view.mode in ("delta", "once"):
            counts = Counter(
                (row["_key"], row.get(view.column)) for one in since_full_load(publications) for row in one.rows
            )
            repeats = [version for version, count in counts.items() if count > 1]
            self._require(not repeats, 2, f"{label} publishes {repeats} again")
        if hidden_since := self.hidden_since.get(view.table):
            self._require(_began(manifest) <= hidden_since, 7, f"{label} succeeded on a table that it cannot see")

    def _check_complete(self, label, view, publications):
        """A record that was last saved before the watermark, or before a snapshot began, must read as it is now."""
        _, manifest, rows = publications[-1]
        if view.mode == "limit":
            self._require(len(rows) == SAMPLE, 7, f"{label} succeeded with {len(rows)} rows")
        if view.mode not in ("delta", "all"):
            return
        as_of = datetime.fromisoformat(manifest["watermark"]) if view.mode == "delta" else _began(manifest)
        state = current_state(publications, view.column)
        for id, (*_, (visible_at, marker)) in self._account.history[view.table].items():
            if visible_at < as_of and (marker or view.tells_deletions):
                what = f"after {label}, {view.table} {id} reads {state.get(id)} and not {marker}"
                self._require(state.get(id) == marker, 1 if view.mode == "delta" else 7, what)


def _began(manifest):
    return datetime.fromisoformat(manifest["run"].partition("-")[0])
