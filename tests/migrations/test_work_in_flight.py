"""The present handlers take over stacks that the first release left at rest or in mid-work. See stacks.py."""

import base64
import gzip
import io
import json
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest

from nsexport.model.ports import Item
from nsexport.operations.read_rows import current_rows, rows_of_run
from nsexport.simulator import Simulator
from tests.migrations import stacks
from tests.support.cloud import Cloud
from tests.support.webhooks import save

SNAPSHOTS = json.loads(gzip.decompress(stacks.ARCHIVE.read_bytes()))
CUSTOMERS = {id: f"Edited {id}" if id <= 3 else f"C{id}" for id in range(1, 16) if id != 4}
CHANGES = [("created", 15), ("deleted", 4), ("updated", 1), ("updated", 2), ("updated", 3)]


@pytest.fixture
def sim():
    return Simulator(now=stacks.SEEDED_AT)


@pytest.fixture
def take_over(sim, tmp_path, monkeypatch):
    """Gives a cloud what the release left, and the simulator the same history."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loader.py").write_text(stacks.LOADER, encoding="utf-8")

    def take_over(name):
        snapshot, cloud = SNAPSHOTS[name], Cloud(sim, serving.enter_context(sim.serve()))
        stacks.live_until_the_last_run(sim, lambda: None)
        stacks.go_to(sim, datetime.fromisoformat(snapshot["now"]))
        for id in snapshot["ticked"]:
            sim.data.update("customer", id, custentity_exported=True)
        for item in snapshot["items"]:
            cloud.table.put(Item(*item), replacing=None)
        for key, text in snapshot["blobs"].items():
            cloud.blobs.put(key, io.BytesIO(text.encode() if key.endswith(".json") else base64.b64decode(text)))
        for queue, messages in snapshot["queues"].items():
            for due, body in messages:
                getattr(cloud, queue).send([body], delay=datetime.fromisoformat(due) - sim.clock.now())
        cloud.deploy(stacks.LISTENER if name == "inbox" else stacks.STACKS[name].table)
        return cloud

    with ExitStack() as serving:
        yield take_over


def finish(cloud):
    """The run that the release began, with no other in its place and no published file changed."""
    begun = cloud.state("feed").run
    published = {key: content for key, content in cloud.blobs.files.items() if key.startswith("feed/")}
    assert begun.is_active
    cloud.settle()
    run = cloud.state("feed").run
    assert (run.id, run.status, run.round.number) == (begun.id, "succeeded", 0), run.error
    assert published.items() <= cloud.blobs.files.items()
    return run


def rows_of(cloud, run):
    return [json.loads(line) for line in rows_of_run(cloud.blobs, "feed", run.id)]


def names_in(rows, column="entityid"):
    return sorted((int(row["_key"]), row[column]) for row in rows)


def current(cloud):
    return [json.loads(line) for line in current_rows(cloud.runtime, "feed")]


def sent(cloud):
    """Since the upgrade."""
    return sorted((event["change"], int(event["record_id"])) for event in cloud.events("feed"))


def ticked(sim):
    return [row["id"] for row in sim.data.rows("customer") if row["custentity_exported"]]


@pytest.mark.parametrize("name", ["idle", "triggered", "reading_poll", "committed", "sending_events"])
def test_poll_publishes_and_announces_each_change_once_and_the_next_goes_on_from_it(take_over, sim, name):
    cloud = take_over(name)
    run = cloud.run("feed") if name == "idle" else finish(cloud)
    assert sorted((row["id"], row["_op"]) for row in rows_of(cloud, run)) == sorted(
        (id, "delete" if change == "deleted" else "upsert") for change, id in CHANGES
    )
    assert (dict(names_in(current(cloud))), sent(cloud)) == (CUSTOMERS, CHANGES)
    assert [event["run"] for event in cloud.events("feed", "run.")] == [run.id]

    sim.data.update("customer", 9, entityid="Later")
    assert names_in(rows_of(cloud, cloud.run("feed"))) == [(9, "Later")]
    assert sent(cloud) == [*CHANGES, ("updated", 9)]
    assert [manifest.full_load for manifest in cloud.manifests("feed")] == [True, False, False]


def test_staged_rows_are_deleted_and_the_old_index_kept_though_the_export_does_not_run_again(take_over, sim):
    cloud = take_over("committed")
    finish(cloud)
    cloud.sweep()
    staged = [key for key in cloud.blobs.keys(".work/") if key.endswith((".gz", ".parquet", ".arrows"))]
    assert [key for key in staged if "/sent/" not in key] == []
    assert (cloud.run("feed").rows, cloud.manifests("feed")[-1].full_load) == (0, False)


def test_queued_message_alone_carries_a_run_on(take_over):
    cloud = take_over("triggered")
    while cloud.deliver():
        pass
    assert (cloud.state("feed").run.status, cloud.queue.messages) == ("succeeded", [])


@pytest.mark.parametrize("name", ["reading_parquet", "reading_query"])
def test_snapshot_in_mid_read_has_each_row_once(take_over, name):
    cloud = take_over(name)
    assert names_in(rows_of(cloud, finish(cloud))) == sorted(CUSTOMERS.items())
    assert sent(cloud) == [("snapshot", id) for id in CUSTOMERS]


# The edits lie within the overlap, so they are news even to a first load. Over SOAP, this search shows no stamp.
FIRST_NEWS = {
    "reading_full_load": CHANGES,
    "reading_restlet": [("updated", id) for id in (1, 2, 3, 15)],
    "reading_soap": [],
}


@pytest.mark.parametrize("name", FIRST_NEWS)
def test_first_load_in_mid_read_has_each_row_once_and_later_changes_follow(take_over, sim, name):
    cloud = take_over(name)
    upserts = [row for row in rows_of(cloud, finish(cloud)) if row["_op"] == "upsert"]
    assert names_in(upserts) == sorted(CUSTOMERS.items())
    assert sent(cloud) == FIRST_NEWS[name]
    cloud.bus.events.clear()

    sim.data.update("customer", 9, entityid="Later")
    assert names_in(rows_of(cloud, cloud.run("feed"))) == [(9, "Later")]
    assert (dict(names_in(current(cloud))), sent(cloud)) == (CUSTOMERS | {9: "Later"}, [("updated", 9)])


def test_lines_in_mid_read_get_their_changes_and_removals_once(take_over):
    cloud = take_over("reading_lines")
    assert sorted(int(row["_key"]) for row in rows_of(cloud, finish(cloud))) == [11, 21, 31, 32, 41, 42]
    assert cloud.run("feed").rows == 0
    assert sent(cloud) == [("deleted", key) for key in (32, 41, 42)] + [("updated", key) for key in (11, 21, 31)]
    edited, others = dict.fromkeys((11, 21, 31), "Edited"), dict.fromkeys((12, 22, 51, 52, 61, 62))
    assert dict(names_in(current(cloud), "memo")) == edited | others


def test_loader_in_mid_read_resumes_at_its_cursor(take_over):
    cloud = take_over("reading_loader")
    assert [row["id"] for row in rows_of(cloud, finish(cloud))] == [1, 2, 3, 4, 5, 6]
    assert sent(cloud) == [("snapshot", id) for id in range(1, 7)]


def test_committed_once_is_published_and_ticked(take_over, sim):
    cloud = take_over("committed_once")
    finish(cloud)
    assert (ticked(sim), cloud.run("feed").rows) == (list(CUSTOMERS), 0)
    assert (names_in(cloud.rows("feed")), sent(cloud)) == (
        sorted(CUSTOMERS.items()),
        [("snapshot", id) for id in CUSTOMERS],
    )


def test_write_back_ticks_the_rest_and_then_the_refused_record_and_exports_none_again(take_over, sim):
    cloud, patched = take_over("writing_back"), []
    sim.faults.intercept = lambda call: patched.append(call) if call.action == "patch" else None
    assert finish(cloud).problems == 1
    assert (ticked(sim), len(patched)) == ([id for id in CUSTOMERS if id != stacks.LOCKED], 4)

    assert (cloud.run("feed").rows, ticked(sim), len(patched)) == (0, list(CUSTOMERS), 5)
    assert (names_in(cloud.rows("feed")), sent(cloud)) == (sorted(CUSTOMERS.items()), [])


def test_waiting_inbox_is_published_by_its_queued_messages_and_repeats_are_still_known(take_over):
    cloud = take_over("inbox")
    assert cloud.post("webhook-902", save(902), "feed") == 202
    cloud.deliver_queue.messages.pop()
    while cloud.deliver():
        cloud.clock.advance(timedelta(seconds=1))

    assert names_in(cloud.rows("feed"), "tranid") == [(id, f"SO{id}") for id in (901, 902, 903)]
    assert [event["record_id"] for event in cloud.events("feed")] == ["902", "903"]
    assert (list(cloud.table.query("inbox/feed")), cloud.deliver_queue.messages) == ([], [])
