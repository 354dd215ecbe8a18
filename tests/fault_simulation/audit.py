"""The promises that can be judged only when all is still."""

import json
from collections import Counter, defaultdict

from tests.fault_simulation.account import PRIVATE
from tests.fault_simulation.target import BEARER, KEYS
from tests.support.webhooks import SECRET


def audit_files(require, stack, feeds, witness):
    named = {file["path"] for runs in witness.publications.values() for one in runs for file in one.manifest["files"]}
    strays = [path for path in stack.blobs.files if path.split("/")[1] == "data" and path not in named]
    require(not strays, 2, f"no manifest names {strays}")
    for name, view in feeds.views.items():
        if "files" in view.to:
            unbacked = witness.watermarks[name] - {one.manifest["watermark"] for one in witness.publications[name]}
            require(not unbacked, 1, f"the watermark of {name} moved to {sorted(unbacked)} with no whole run")
            if "table" in view.to:
                witness.check_table(name)


def audit_ticks(require, sim):
    unticked = [row["id"] for row in sim.data.rows("vendor") if not row["custentity_exported"]]
    require(not unticked, 6, f"the vendors {unticked} were never ticked")


def audit_listener(require, witness, accepted):
    counts = Counter(row["memo"] for row in witness.rows("saves"))
    require(counts.keys() == set(accepted), 1, f"accepted and published saves differ: {counts.keys() ^ set(accepted)}")
    require(set(counts.values()) <= {1}, 2, f"a save is published twice: {counts.most_common(1)}")


def audit_events(require, stack, feeds, witness, truth, target):
    """An event that the bus kept refusing counts if a problem holds it."""
    taken = [event.detail for event in stack.bus.events if event.type.startswith("record.")]
    problems = [path for path in stack.blobs.files if "/problems/" in path and not path.endswith("-http.json")]
    kept = [content for path in problems if b'"change"' in (content := stack.blobs.files[path])]
    on_bus = list(map(json.loads, taken + kept))
    posted = [json.loads(body) for endpoint in target.endpoints.values() for body in endpoint.bodies.values()]
    ids, versions = defaultdict(set), defaultdict(set)
    for detail in on_bus + posted:
        version = json.dumps([detail[field] for field in ("name", "record_id", "changed_at", "data")])
        ids[version].add(detail["id"])
        versions[detail["id"]].add(version)
    for groups, what in ((ids, "one version has several ids"), (versions, "several versions share an id")):
        require(
            all(len(group) == 1 for group in groups.values()), 3, f"{what}: {max(groups.values(), key=len, default=0)}"
        )
    for name in [name for name in feeds.posting if name != feeds.settings["without_bus"]]:
        details = [detail for detail in on_bus if detail["name"] == name]
        _audit_told(require, witness, truth, name, "the bus", details)
        unposted = {detail["id"] for detail in details} - target.endpoints[name].taken
        require(not unposted, 3, f"{name} sent the bus {sorted(unposted)}, and not its target")


def audit_posts(require, stack, feeds, witness, truth, target, *, after_retry):
    """Until a person has retried it, an event that the target refused counts if an open problem holds it."""
    for name in feeds.posting:
        endpoint = target.endpoints[name]
        stored = [json.loads(item.body) for item in stack.table.query(f"problems/{name}")]
        problems = [one for one in stored if one.get("destination") and not one.get("is_resolved")]
        lost = [one["cause"] for one in problems if one["id"] not in endpoint.bodies]
        require(not lost, 3, f"{name} has a problem of no event that it posted: {lost}")
        held = {one["id"] for one in problems if one.get("data") in stack.blobs.files}
        require(not (after_retry and held), 3, f"a retry of {name} left {sorted(held)} open")
        details = [json.loads(endpoint.bodies[id]) for id in sorted(endpoint.taken | held)]
        _audit_told(require, witness, truth, name, "its target", details)


def audit_replays(require, witness, target, replays):
    """A run's events are stored after its manifest appears, and before the first of them is posted."""
    for name, start, asked_at, known in replays:
        endpoint = target.endpoints[name]
        earlier = {_version(row) for one in witness.publications[name] if one.at < start for row in one.rows}
        owed = [id for id in sorted(known) if _version_told(json.loads(endpoint.bodies[id])) not in earlier]
        missed = [id for id in owed if endpoint.seen_at.get(id, start) < asked_at]
        require(not missed, 3, f"the replay of {name} at {asked_at} left out {missed}")


def _audit_told(require, witness, truth, name, whom, details):
    """A change that no poll can see may have no event. Nor may a version that only a backfill met before the next."""
    published, told = set(map(_version, witness.rows(name))), set(map(_version_told, details))
    untold = {
        version
        for one in witness.publications[name]
        for version in set(map(_version, one.rows)) - told
        if truth.owes_event(name, int(version[0]), version[1], is_backfilled=one.manifest["purpose"] == "backfill")
    }
    require(not untold, 3, f"{name} sent {whom} no event for {untold}")
    require(told <= published, 3, f"{name} told {whom} of the unpublished {told - published}")


def audit_logs(require, log, secret, access_tokens):
    # A log line would hold a private key's line ends escaped.
    secrets = [*"\n".join(secret.values()).splitlines(), *access_tokens, SECRET, BEARER, *KEYS.values()]
    for line in log.splitlines():
        leaked = [text for text in (PRIVATE, PRIVATE.upper() + "-", *secrets) if text in line]
        require(not leaked, 9, f"a log line holds {leaked}: {line}")
        # The product logs a stack for an exception that it does not know. A retry would hide the bug behind it.
        entry = json.loads(line) if '"stack":"  File' in line else {}
        require(entry.get("cause") in (None, "BackendError"), 6, f"{entry.get('cause')} at\n{entry.get('stack')}")


def audit_no_refusal(require, log):
    """An access token that has expired or was revoked is renewed, and is no reason to doubt the credentials."""
    is_doubted = "refused a login" in log or '"cause":"LoginRefusedError"' in log
    require(not is_doubted, 8, "NetSuite refused no login, and the credentials were doubted")


def _version(row):
    return row["_key"], _marker(row)


def _version_told(detail):
    return detail["record_id"], _marker(detail["data"])


def _marker(data):
    return data.get("comments") or data.get("memo")
