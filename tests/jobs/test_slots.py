import json
from contextlib import closing
from dataclasses import replace

import pytest

from nsexport.backends.aws.process import Onlooker
from nsexport.backends.local.process import LocalProcess
from nsexport.jobs.dispatch import enqueue
from nsexport.jobs.slots import Slot
from nsexport.model.errors import RequestAbandonedError
from nsexport.model.reconciling import Comparison
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.transport import Transport
from nsexport.operations.cancel_run import cancel_run
from tests.support.cloud import Fault
from tests.support.customers import IDS, add_customers, export, is_page, published_ids


def test_no_more_workers_than_concurrency_are_ever_at_netsuite(cloud):
    names = ["a", "b", "c", "d"]
    cloud.deploy("".join(map(export, names)), concurrency=3)

    def let_every_other_worker_start(call):
        while is_page(call) and cloud.deliver():
            pass

    cloud.sim.faults.intercept = let_every_other_worker_start
    for name in names:
        cloud.trigger(name)
    cloud.settle()
    assert cloud.sim.traffic.peak_in_flight == 3
    assert [published_ids(cloud, name) for name in names] == [IDS] * 4


def test_a_large_run_does_not_starve_a_small_one(cloud):
    add_customers(cloud.sim, range(7, 61))
    cloud.deploy(export() + export("small", extra='where = "id = 1"'), concurrency=1)

    def take_a_second_a_page(call):
        if is_page(call):
            cloud.clock.sleep(1)
            if cloud.state("small").run is None:
                cloud.trigger("small")
            while cloud.deliver():
                pass

    cloud.sim.faults.intercept = take_a_second_a_page
    large, small = cloud.run("customers"), cloud.state("small").run
    assert small.finished_at - small.started_at < (large.finished_at - large.started_at) / 3
    assert (published_ids(cloud), published_ids(cloud, "small")) == (list(range(1, 61)), [1])


@pytest.fixture
def held(cloud):
    """The only slot, which something else holds while two runs wait for it."""
    cloud.deploy(export() + export("others"), concurrency=1)
    slot = Slot(replace(cloud.runtime, process=Onlooker(cloud.clock)), "another", "token")
    assert slot.take(1)
    for name in ("others", "customers"):
        cloud.trigger(name)
    while cloud.deliver():
        pass
    return slot


def test_a_job_that_waits_for_a_slot_has_no_message_however_often_it_is_swept_or_repeated(cloud, held):
    run, board = cloud.state("others").run, cloud.table.get("deployment", "slots")
    enqueue(cloud.runtime, run, run.round.open_jobs * 2)
    for _ in range(5):
        cloud.clock.sleep(60)
        cloud.deliver()
        cloud.sweep()
    assert (cloud.queue.messages, cloud.table.get("deployment", "slots")) == ([], board)


def test_a_cancelled_run_that_is_woken_passes_the_slot_on_with_no_sweep(cloud, held):
    cancel_run(cloud.runtime, cloud.state("others").run, "ops")
    held.release()
    while cloud.deliver():
        pass
    assert published_ids(cloud) == IDS


@pytest.mark.parametrize("mishap", ["the wake-up is lost", "the holder dies"])
def test_the_sweep_wakes_a_job_that_nobody_else_will(cloud, held, mishap):
    if mishap == "the wake-up is lost":
        held.release()
        cloud.queue.messages.clear()
    cloud.settle()
    assert [published_ids(cloud, name) for name in ("customers", "others")] == [IDS] * 2


def test_a_sleeping_share_of_reconciling_claims_a_slot_once_a_poll_waits_for_it(cloud):
    cloud.deploy(export(), concurrency=1)
    cloud.run("customers")
    load = Slot(replace(cloud.runtime, process=Onlooker(cloud.clock)), "another", "token")
    assert load.take(1)
    cloud.runtime.update_state("customers", lambda state: setattr(state, "reconcile_owed", Comparison()))
    cloud.sweep()
    while cloud.deliver():
        pass
    assert not load.is_wanted()
    cloud.clock.sleep(1)
    cloud.trigger("customers")
    cloud.sweep()
    assert load.is_wanted()


def test_a_local_command_leaves_the_job_of_another_to_that_one(cloud, tmp_path):
    cloud.deploy(export(), concurrency=1)
    with closing(LocalProcess(tmp_path)) as ours, closing(LocalProcess(tmp_path)) as theirs:
        holder = Slot(replace(cloud.runtime, process=ours), "a", "token")
        waiter = Slot(replace(cloud.runtime, process=theirs), "b", "other token", of_job=("run", "job"))
        assert (holder.take(1), waiter.take(1)) == (True, False)
        holder.release()
        assert cloud.queue.messages == []
        assert waiter.take(1)


def test_throttled_slots_come_back_one_at_a_time(cloud):
    cloud.deploy(export(), concurrency=4)
    slots = [Slot(replace(cloud.runtime, process=Onlooker(cloud.clock)), "customers", token) for token in "abcdef"]
    assert [slot.take(4) for slot in slots[:4]] == [True] * 4
    assert [slot.release(throttled=True) for slot in slots[:2]] == [True] * 2
    taken = []
    for seconds in (9, 1, 15):
        cloud.clock.sleep(seconds)
        taken.append(sum(slot.take(4) for slot in slots[4:]))
    assert taken == [0, 1, 2]


def test_a_slot_whose_grant_was_not_heard_is_given_back(cloud):
    cloud.once(lambda call: call.name == "table.put" and call.args[0].key == "slots", Fault.LOSE_REPLY)
    run = cloud.run("customers")
    assert run.finished_at - run.started_at < cloud.timeout


def test_planning_question_that_times_out_is_the_last_and_keeps_one_slot(cloud, monkeypatch):
    asked, ask = [], NetSuite.suiteql

    def time_out_on_the_count(netsuite, query, **options):
        asked.append(query)
        if "COUNT(" in query:
            raise RequestAbandonedError("No answer.")
        return ask(netsuite, query, **options)

    monkeypatch.setattr(NetSuite, "suiteql", time_out_on_the_count)
    cloud.deploy(export(), concurrency=4)
    cloud.trigger("customers")
    cloud.deliver()

    assert "COUNT(" in asked[-1]
    assert len(json.loads(cloud.table.get("deployment", "slots").body)["held"]) == 1


@pytest.mark.parametrize("seconds_a_page", [0, 16], ids=["saved after it", "saved while it is in flight"])
def test_page_that_times_out_keeps_its_slot_although_the_rows_before_it_cannot_be_saved(
    cloud, monkeypatch, seconds_a_page
):
    pages, send = [], Transport.send

    def time_out_on_the_second_page(transport, request):
        if b"entityid" in (body := request.body or b"") and b"ORDER BY" in body:
            pages.append(body)
            cloud.clock.sleep(seconds_a_page)
            if len(pages) == 2:
                cloud.once(lambda call: call.name == "blobs.put", Fault.FAIL)
                raise RequestAbandonedError("No answer.")
        return send(transport, request)

    monkeypatch.setattr(Transport, "send", time_out_on_the_second_page)
    cloud.deploy(export(), concurrency=1)
    cloud.trigger("customers")
    cloud.settle(until=lambda: len(pages) >= 2)

    assert len(json.loads(cloud.table.get("deployment", "slots").body)["held"]) == 1
