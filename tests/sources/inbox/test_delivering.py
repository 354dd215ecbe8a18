import itertools
import json
import random
from datetime import timedelta

import pytest

from nsexport.model.events import Refusal
from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.start_run import retry_run
from nsexport.operations.status import overall_status
from tests.support.cloud import WRITES, BackendError, Fault
from tests.support.webhooks import ORDERS, save


def report(cloud):
    return overall_status(cloud.runtime).listeners[0]


def swept_metric(cloud, capsys, name):
    capsys.readouterr()
    cloud.sweep()
    [metrics] = [json.loads(line) for line in capsys.readouterr().out.splitlines() if "SilentListeners" in line]
    return metrics[name][0]


def settle(cloud):
    cloud.settle(until=lambda: not cloud.waiting() and cloud.state("orders").run.is_final)


def break_bus(cloud):
    def refuse(event):
        if event.type.startswith("record."):
            raise BackendError

    cloud.bus.refuse = refuse
    cloud.post("a", save(1))
    cloud.settle(until=lambda: cloud.state("orders").failing)


def test_a_repeat_is_published_once_by_each_listener(cloud):
    cloud.deploy(ORDERS + ORDERS.replace("listeners.orders", "listeners.audit"))
    for _ in range(2):
        assert [cloud.post("a", save(), name) for name in ("orders", "orders", "audit")] == [202] * 3
        cloud.drain()
    [first], [second] = cloud.events("orders"), cloud.events("audit")
    assert first["id"] != second["id"]
    assert cloud.state("orders").runs_started == 1
    cloud.post("b", save())
    cloud.drain()
    assert len({event["id"] for event in cloud.events("orders")}) == 2


def test_whatever_waits_is_batched_in_the_order_of_arrival_after_one_job_message(cloud):
    for number in range(530):
        cloud.clock.sleep(0.01)
        cloud.post(str(number), save(number))
    del cloud.deliver_queue.messages[1:]
    cloud.drain()
    assert cloud.record_ids() == [str(number) for number in range(530)]
    assert [manifest.rows for manifest in cloud.manifests("orders")] == [500, 30]


def test_a_backlog_of_large_saves_is_split_into_runs_that_fit_a_worker(cloud):
    for number in range(18):
        cloud.clock.sleep(1)
        cloud.post(str(number), save(number, data={"memo": "x" * 1_000_000}))
    cloud.drain()
    assert [manifest.rows for manifest in cloud.manifests("orders")] == [16, 2]


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_missing_body_names_the_remedies_that_free_the_listener(cloud, is_restored):
    cloud.post("a", save(1, data={"memo": random.Random(1).randbytes(400_000).hex()}))
    [key], left_behind, cloud.blobs.files = cloud.waiting(), cloud.blobs.files, {}
    cloud.clock.sleep(1)
    cloud.post("b", save(2))
    cloud.settle(until=lambda: cloud.state("orders").failing)
    assert f"delete the item {key} of the partition inbox/orders" in report(cloud).last_run.error
    if is_restored:
        cloud.blobs.files |= left_behind
    else:
        cloud.table.delete("inbox/orders", key)
    settle(cloud)
    assert cloud.record_ids() == (["1", "2"] if is_restored else ["2"])


def test_a_message_of_a_slow_clock_is_found_and_quick_runs_keep_their_time(cloud):
    for number in range(4):
        cloud.post(str(number), save(number))
        cloud.drain()
        cloud.sim.clock.set(cloud.clock.now() - timedelta(seconds=1))
    assert cloud.record_ids() == ["0", "1", "2", "3"]
    assert cloud.state("orders").run.id == "20260302T100000Z-0004"


def test_a_save_during_a_run_needs_no_job_message_of_its_own(cloud):
    def post_meanwhile():
        cloud.post("b", save(2))
        cloud.drain()

    cloud.post("a", save(1))
    cloud.once(lambda call: call.name == "bus.put", post_meanwhile)
    cloud.drain()
    assert cloud.record_ids() == ["1", "2"]


@pytest.mark.parametrize("fault", [Fault.DIE_BEFORE, Fault.LOSE_REPLY, "hang"])
def test_a_fault_at_any_write_publishes_each_save_once(cloud, fault):
    def hang():
        cloud.post("c", save(3))
        settle(cloud)
        cloud.sweep()

    for webhook_id, record_id in [("a", 1), ("a", 1), ("b", 2)]:
        cloud.clock.sleep(1)
        cloud.post(webhook_id, save(record_id))
    items, messages = dict(cloud.table.items), list(cloud.deliver_queue.messages)
    for target in itertools.count():
        cloud.table.items, cloud.deliver_queue.messages = dict(items), messages[:1]
        cloud.blobs.files, cloud.bus.events = {}, []
        writes = itertools.count()
        cloud.once(
            lambda call, n=writes, at=target: call.name in WRITES and next(n) == at, hang if fault == "hang" else fault
        )
        armed = cloud.intercept
        settle(cloud)
        if cloud.intercept is armed:
            break
        for webhook_id, record_id in [("a", 1), ("b", 2), ("c", 3)]:
            cloud.post(webhook_id, save(record_id))
        settle(cloud)
        assert sorted(cloud.record_ids()) == ["1", "2", "3"], target
        assert {event["id"] for event in cloud.events("orders")} == {row["_id"] for row in cloud.rows("orders")}
    assert target > 30


def test_a_failed_run_keeps_the_inbox_alarms_and_fixes_itself(cloud, capsys):
    break_bus(cloud)
    cloud.post("b", save(2))
    cloud.drain()
    assert swept_metric(cloud, capsys, "FailedExports") == 1
    assert (report(cloud).last_run.status, report(cloud).waiting_since is not None) == ("failed", True)
    cloud.bus.refuse = lambda event: None
    settle(cloud)
    assert [event["record_id"] for event in cloud.events("orders")] == ["1", "2"]
    assert (swept_metric(cloud, capsys, "FailedExports"), report(cloud).waiting_since) == (0, None)


def test_without_auto_retry_it_waits_for_retry(cloud):
    cloud.deploy(ORDERS + "auto_retry = false")
    break_bus(cloud)
    cloud.bus.refuse = lambda event: None
    cloud.clock.sleep(3600)
    cloud.post("b", save(2))
    cloud.sweep()
    cloud.drain()
    assert cloud.events("orders") == []
    retry_run(cloud.runtime, "orders")
    cloud.drain()
    assert [event["record_id"] for event in cloud.events("orders")] == ["1", "2"]


def test_a_cancelled_run_leaves_its_messages_to_the_next(cloud):
    cloud.post("a", save(1))
    cloud.once(
        lambda call: call.name == "blobs.put", lambda: cancel_run(cloud.runtime, cloud.state("orders").run, "ops")
    )
    cloud.drain()
    assert (cloud.record_ids(), cloud.state("orders").runs_started) == (["1"], 2)


def test_an_event_that_the_bus_refuses_becomes_a_problem(cloud):
    cloud.bus.refuse = lambda event: Refusal("InternalFailure") if b'"SO1"' in event.detail else None
    cloud.post("a", save(1))
    cloud.post("b", save(2))
    settle(cloud)
    assert [problem.record_id for problem in report(cloud).problems] == ["1"]
    assert [event["record_id"] for event in cloud.events("orders")] == ["2"]


def test_the_inbox_of_a_removed_listener_is_kept_and_told_of(cloud):
    cloud.sweep()
    cloud.post("a", save(1))
    cloud.deploy("")
    cloud.drain()
    assert [(one.name, one.waiting_saves) for one in overall_status(cloud.runtime).removed] == [("orders", 1)]
    cloud.deploy(ORDERS)
    settle(cloud)
    assert cloud.record_ids() == ["1"]


def test_silence_counts_from_the_first_sweep_and_then_from_any_message(cloud, capsys):
    cloud.deploy(ORDERS + 'expect_every = "1h"')
    for _ in range(2):
        due = cloud.clock.now() + timedelta(hours=1)
        assert swept_metric(cloud, capsys, "SilentListeners") == 0
        cloud.clock.sleep(3601)
        assert (swept_metric(cloud, capsys, "SilentListeners"), report(cloud).silent_since) == (1, due)
        cloud.post("a", save(context="csvimport"))
        assert report(cloud).last_heard_at == cloud.clock.now()
        cloud.drain()


def test_the_latest_save_tells_whether_the_settings_are_outdated(cloud):
    current = cloud.config.listener("orders").script_fingerprint
    assert report(cloud).outdated_settings is None
    for hour, settings, outdated in [(7, "old", True), (9, current, False), (8, "old", False), (10, None, False)]:
        cloud.post(str(hour), save(settings=settings, changed_at=f"2026-03-02T{hour:02}:00:00Z"))
        cloud.drain()
        assert report(cloud).outdated_settings is outdated
    cloud.deploy(ORDERS + 'fields = ["memo"]')
    assert report(cloud).outdated_settings is True
