"""Renaming and removing, by the handlers under their own roles and by the command line."""

import copy
import itertools
from collections import Counter
from datetime import timedelta

import pytest

from nsexport.model.errors import NsexportError
from nsexport.model.events import Refusal
from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.errors import errors
from nsexport.operations.health import health
from nsexport.operations.pause import pause, resume
from nsexport.operations.removed import dismiss_waiting, what_waits
from nsexport.operations.replay import replay, sent_between
from nsexport.operations.status import overall_status
from tests.support.cloud import WRITES, BackendError, Cloud, Fault
from tests.support.customers import add_customers, published_ids
from tests.support.target import SECRET as HTTP_SECRET
from tests.support.target import serving_target
from tests.support.webhooks import ORDERS, SECRET, listening, post, save

BOTH = 'to = ["files", "events"]\n'
ONCE = 'record = "customer"\nmode = "once"\nexported_field = "custentity_exported"\n'


def export(name, extra="", to=BOTH):
    return f'[exports.{name}]\nrecord = "customer"\ncolumns = ["entityid"]\nmode = "delta"\n{to}{extra}\n'


def listener(name, extra=""):
    return ORDERS.replace("listeners.orders", f"listeners.{name}") + extra


def was(name):
    return f'renamed_from = "{name}"\n'


@pytest.fixture
def cloud(sim):
    add_customers(sim, [1, 2, 3])
    with sim.serve() as base_url:
        yield Cloud(sim, base_url)


def events(cloud, *names):
    return [event for name in names for event in cloud.events(name)]


def changes(cloud, *names):
    return sorted((event["record_id"], event["change"]) for event in events(cloud, *names))


def drain(cloud):
    for _ in range(2):
        cloud.sweep()
        while cloud.deliver():
            pass


def break_bus(cloud):
    def refuse(event):
        if event.type.startswith("record."):
            raise BackendError

    cloud.bus.refuse = refuse


def test_each_change_has_one_event_across_renames_and_midnights(cloud, sim):
    cloud.deploy(export("a"))
    cloud.run("a")
    cloud.clock.sleep(5)
    sim.data.update("customer", 1, entityid="Changed")
    sim.data.delete("customer", 2)
    cloud.clock.advance(timedelta(days=1))
    cloud.deploy(export("b", was("a")))
    assert cloud.run("b").status == "succeeded"
    assert changes(cloud, "b") == [("1", "updated"), ("2", "deleted")]
    assert [(row["id"], row["entityid"]) for row in cloud.rows("b") if row["_op"] != "delete"] == [
        (1, "Changed"),
        (3, "Name-3"),
    ]

    for tables, name in ((export("b"), "b"), (export("c", was("b")), "c"), (export("a", was("c")), "a")):
        cloud.deploy(tables)
        cloud.clock.advance(timedelta(hours=13))
        add_customers(sim, [len(sim.data.rows("customer")) + 2])
        assert cloud.run(name).status == "succeeded"
        cloud.clock.sleep(1)
        cloud.sweep()
    created = [(str(id_), "created") for id_ in range(1, 7)]
    assert changes(cloud, "a", "b", "c") == sorted([*created, ("1", "updated"), ("2", "deleted")])
    assert overall_status(cloud.runtime).removed == []

    assert cloud.run("a").rows == 0
    cloud.clock.advance(timedelta(days=400))
    cloud.deploy(export("a", 'reconcile = "off"'))
    cloud.run("a")
    cloud.clock.sleep(1)
    cloud.sweep()
    assert [key for key in cloud.blobs.files if key.startswith((".work/b/", ".work/c/"))] == []
    assert [part for part, _ in cloud.table.items if part.startswith(("runs/b", "runs/c"))] == []


def test_events_alone_go_on_from_the_index_in_the_old_folder_with_the_ids_of_the_first_name(cloud, sim):
    only_events = 'to = ["events"]\n'
    cloud.deploy(export("a", to=only_events))
    cloud.run("a")
    cloud.clock.sleep(5)
    sim.data.update("customer", 1, entityid="Changed")
    before = copy.deepcopy((cloud.table.items, cloud.blobs.files))
    cloud.run("a")
    unrenamed = cloud.events("a")[-1]

    cloud.table.items, cloud.blobs.files = before
    cloud.deploy(export("b", was("a"), to=only_events))
    for _ in range(3):
        cloud.sweep()
        assert not cloud.run("b").read_everything
    assert cloud.events("b") == [unrenamed | {"name": "b"}]


@pytest.mark.parametrize("fault", [Fault.DIE_BEFORE, Fault.DIE_AFTER])
def test_a_take_over_that_dies_at_any_write_loses_no_problem_and_repeats_no_event(cloud, fault):
    cloud.deploy(export("a", "max_tries = 1"))
    cloud.bus.refuse = lambda event: Refusal("InternalFailure") if b"Name-2" in event.detail else None
    cloud.run("a")
    cloud.bus.refuse = lambda event: None
    before = copy.deepcopy((cloud.table.items, cloud.blobs.files))
    cloud.deploy(export("b", was("a")))
    for survived in itertools.count():
        cloud.table.items, cloud.blobs.files = copy.deepcopy(before)
        writes = itertools.count()
        cloud.once(lambda call, w=writes, n=survived: call.name in WRITES and next(w) == n, fault)
        cloud.trigger("b")
        cloud.intercept = lambda call: None
        drain(cloud)
        assert cloud.run("b").status == "succeeded"
        cloud.sweep()
        [cause] = errors(cloud.runtime, None, 0).causes
        assert (cause.name, cause.count, published_ids(cloud, "b"), cloud.events("b")) == ("b", 1, [1, 2, 3], [])
        assert any(key.startswith(".work/a/problems/") for key in cloud.blobs.files)
        if next(writes) <= survived:
            break
    assert survived > 5


def test_a_committed_run_ends_first_and_an_uncommitted_one_is_given_up(cloud, sim):
    cloud.deploy(export("a", "max_tries = 1"))
    break_bus(cloud)
    cloud.clock.sleep(1)
    cloud.trigger("a")
    cloud.settle(until=lambda: cloud.state("a").failing)
    cloud.deploy(export("b", was("a")))
    cloud.trigger("b")
    assert cloud.state("b").run is None
    assert "That run failed" in errors(cloud.runtime, "b", 0).causes[0].cause

    cloud.bus.refuse = lambda event: None
    cloud.settle(until=lambda: cloud.state("b").earlier_names)
    add_customers(sim, [4])
    cloud.clock.sleep(1)
    cloud.trigger("b")
    cloud.deploy(export("c", was("b")))
    cloud.run("c")
    assert [len(cloud.events(name)) for name in "abc"] == [3, 0, 1]
    assert errors(cloud.runtime, None, 0).causes == []


def test_a_file_that_lacks_a_deployed_export_cannot_take_its_commit_back(cloud):
    cloud.deploy(export("a", "max_tries = 1"))
    cloud.sweep()
    break_bus(cloud)
    run = cloud.run("a")
    cloud.deploy("")
    with pytest.raises(NsexportError, match="would lose its rows"):
        cancel_run(cloud.runtime, run, "ops")
    cloud.sweep()
    cancel_run(cloud.runtime, run, "ops")


def test_a_committed_run_reaches_its_table_under_the_earlier_name(cloud):
    table = 'to = ["table", "events"]\n'
    cloud.deploy(export("a", to=table))
    cloud.clock.sleep(1)
    cloud.trigger("a")
    cloud.settle(until=lambda: cloud.state("a").run.commit)
    cloud.deploy(export("b", was("a"), to=table))
    assert (cloud.run("b"), cloud.state("a").run.status) == (None, "succeeded")
    assert (cloud.run("b").rows, len(cloud.events("a")), cloud.events("b")) == (3, 3, [])
    assert cloud.tables.find("b")


def test_a_save_has_one_event_id_whichever_path_and_whenever_it_is_posted(cloud):
    cloud.deploy(listener("a"))
    cloud.post("published", save(1), "a")
    drain(cloud)
    cloud.post("waiting", save(2), "a")
    cloud.clock.advance(timedelta(days=1))
    for tables, paths in (
        (listener("b", was("a")), "ab"),
        (listener("b"), "b"),
        (listener("c", 'renamed_from = ["a", "b"]'), "abc"),
    ):
        cloud.deploy(tables)
        for path, (id_, record) in itertools.product(paths, [("published", 1), ("waiting", 2), ("late", 3)]):
            assert cloud.post(id_, save(record), path) == 202
        drain(cloud)
    cloud.post("last", save(4), "a")
    drain(cloud)
    assert Counter(event["record_id"] for event in events(cloud, *"abc")) == dict.fromkeys("1234", 1)
    assert [part for part, _ in cloud.table.items if part.startswith("inbox/")] == []

    # The marks of what was published expire, and the id stays.
    cloud.table.items = {key: item for key, item in cloud.table.items.items() if not key[0].startswith("published/")}
    cloud.post("published", save(1), "c")
    drain(cloud)
    assert cloud.events("c")[-1]["id"] == cloud.events("a")[0]["id"]


def test_a_listener_like_a_vanished_one_keeps_its_saves_until_it_is_told(cloud):
    cloud.deploy(listener("a"))
    cloud.post("one", save(1), "a")
    drain(cloud)
    cloud.deploy(listener("b") + listener("other").replace("salesorder", "invoice"))
    assert [cloud.post(id_, save(record), "b") for id_, record in (("one", 1), ("two", 2))] == [202, 202]
    drain(cloud)
    assert ([state.name for state in health(cloud.runtime).failed], cloud.events("b")) == (["b"], [])
    cloud.deploy(listener("b", was("a")))
    drain(cloud)
    assert (changes(cloud, "b"), health(cloud.runtime).failed) == ([("2", "updated")], [])


def test_a_new_name_with_a_vanished_definition_stops_and_asks(project, sim):
    add_customers(sim, [1, 2])
    project.configure(export("customers"))
    project.run("customers")
    for extra in ("", was("custmers")):
        project.configure(export("b", extra, to='to = ["table", "events"]\n'))
        assert 'write renamed_from = "customers" in [exports.b]' in project.fail("b")
    assert project.report("status", "b")["health"] == "failed"

    project.configure(export("b", "start_afresh = true"))
    assert (project.run("b")["rows"], project.report("status", "b")["health"]) == (2, "ok")
    project.configure(export("b", was("customers")))
    assert "has a state of its own" in project.fail("b")

    project.configure(export("c", was("customers"), to='to = ["table", "events"]\n'))
    project.run("c")
    assert (len(project.cat("c", "--current")), project.cat("c", "--events")) == (2, [])
    project.configure(export("customers"))
    assert 'renamed_from = "c"' in project.fail("customers")


def test_pending_write_backs_follow_a_rename(project, sim):
    sim.data.add_custom_field("customer", "custentity_exported", "Check Box")
    add_customers(sim, [1, 2])
    sim.faults.locked_records = {("customer", 2)}
    project.configure(f"[exports.a]\n{ONCE}")
    assert project.report("run", "a", "--write-back")["problems"] == 1
    sim.faults.locked_records = set()
    project.configure(f"[exports.b]\n{ONCE}{was('a')}")
    assert project.report("retry", "b", "--write-back")["rows"] == 0
    assert [row["custentity_exported"] for row in sim.data.rows("customer")] == [True, True]
    assert project.report("errors")["causes"] == []


def test_a_pause_waiting_posts_untaken_marks_and_stored_events_follow_a_rename(cloud, sim):
    def ticked():
        return [row["id"] for row in sim.data.rows("customer") if row["custentity_exported"]]

    sim.data.add_custom_field("customer", "custentity_exported", "Check Box")
    cloud.loader_secrets, began = {"shipping/hook": HTTP_SECRET}, cloud.clock.now()
    with serving_target(sim.clock.now) as target:
        once = f'{ONCE}to = "http"\n{target.setting}'
        target.answer = lambda event: (503,)
        cloud.deploy(f"[exports.a]\n{once}")
        cloud.run("a")
        pause(cloud.runtime, ["a"])
        cloud.deploy(f"[exports.b]\n{once}{was('a')}")
        drain(cloud)
        [report] = overall_status(cloud.runtime).exports
        assert (report.health, report.outbox.waiting) == ("paused", 3)
        resume(cloud.runtime, ["b"])
        assert (cloud.run("b").rows, ticked()) == (0, [])

        target.answer = lambda event: (204,)
        cloud.settle(until=lambda: len(target.taken) == 3)
        assert (cloud.run("b").rows, ticked()) == (0, [1, 2, 3])
        feed = cloud.config.exports["b"]
        replay(cloud.runtime, feed, sent_between(cloud.runtime, feed, began, None), "ops")
        drain(cloud)
        assert sorted(Counter(event["id"] for event in target.taken).values()) == [2, 2, 2]

        replay(cloud.runtime, feed, sent_between(cloud.runtime, feed, began, None), "ops")
    cloud.deploy("")
    assert [(one.name, one.waiting_posts) for one in overall_status(cloud.runtime).removed] == [("b", 3)]
    assert [cause.kind for cause in errors(cloud.runtime, None, 0).causes] == ["outbox"]
    dismiss_waiting(cloud.runtime, "b", what_waits(cloud.runtime, "b"))
    cloud.sweep()
    assert (overall_status(cloud.runtime).removed, [key for key in cloud.blobs.files if "/outbox/" in key]) == ([], [])


def test_a_sync_takes_another_prefix(project, sim):
    add_customers(sim, [1, 2])
    sync = f'[syncs.s]\ntables = ["customer"]\n{BOTH}'
    project.configure(sync)
    project.run("s")
    project.configure(sync + 'prefix = "ns_"')
    assert "[syncs.s.overrides.customer]" in project.fail("s")
    project.configure(sync + 'prefix = "ns_"\nearlier_prefix = ""')
    assert project.run("s")["rows"] == 2
    assert project.cat("ns_customer", "--events") == []


def test_what_a_removed_listener_left_is_shown_until_it_is_resolved(project, monkeypatch):
    monkeypatch.setenv("NSEXPORT_WEBHOOK_SECRET", SECRET)
    (project.folder / "bad.py").write_text("def shape(record):\n    raise ValueError\n")
    project.configure(ORDERS + 'transform = "bad.py:shape"\nmax_rejected = 0\nauto_retry = false')
    with listening(project) as (process, port):
        post(port, "one", save(1))
        assert any("failed" in line for line in process.stderr)
    project.configure("")
    [left] = project.report("status")["removed"]
    assert (left["unfinished_run"]["status"], left["open_problems"], left["waiting_saves"]) == ("failed", 1, 1)
    assert "`nsexport resolve orders`" in " ".join(project.cli("status").stdout.split())
    assert {cause["kind"] for cause in project.report("errors")["causes"]} == {"run", "row", "save"}
    assert project.cli("resolve", "orders", "--yes").exit_code == 0
    assert (project.report("status")["removed"], project.report("errors", "orders")["causes"]) == ([], [])
    project.configure(ORDERS)
    assert project.report("status", "orders")["waiting_since"] is None
