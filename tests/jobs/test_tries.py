from dataclasses import replace
from datetime import timedelta

import pytest

from nsexport.backends.aws.process import LambdaProcess
from nsexport.handlers import load
from nsexport.jobs.slots import Slot
from nsexport.model.records import Record
from nsexport.simulator import Outcome
from nsexport.sources.suiteql.source import SuiteQLSource
from tests.support.cloud import Fault, sqs_event
from tests.support.customers import IDS, export, is_page, published_ids, stores_slice

FIRST_READ = "2-read-000001"


def test_a_stuck_job_goes_back_to_pending_and_is_in_error_after_max_tries(cloud):
    cloud.deploy(export(extra='stuck_after = "1m"\nmax_tries = 3'), concurrency=8)
    cloud.intercept = lambda call: Fault.DIE_BEFORE if stores_slice(call) and FIRST_READ in call.args[0] else None
    cloud.trigger("customers")
    seen = []
    for _ in range(3):
        while cloud.deliver():
            pass
        for seconds in (59, 1):
            cloud.clock.sleep(seconds)
            cloud.sweep()
            seen.append(cloud.jobs("customers")[FIRST_READ].state)
    assert seen == ["running", "pending", "running", "pending", "running", "error"]
    state = cloud.state("customers")
    assert (state.run.status, state.bookmark.watermark, cloud.rows("customers")) == ("failed", None, [])
    assert "stuck_after" in state.run.error


def test_a_worker_that_lost_its_lease_cannot_checkpoint(cloud):
    cloud.deploy(export(extra='stuck_after = "1m"'))

    def hang():
        cloud.sim.data.update("customer", 1, entityid="Renamed")
        cloud.settle(until=lambda: cloud.jobs("customers")[FIRST_READ].tries == 1)

    cloud.once(stores_slice, hang)
    assert cloud.run("customers").status == "succeeded"
    assert published_ids(cloud) == IDS
    assert cloud.rows("customers")[0]["entityid"] == "Renamed"


def test_throttling_uses_no_try(cloud):
    cloud.deploy(export(extra="max_tries = 1"))
    ends = cloud.clock.now() + timedelta(seconds=40)
    cloud.sim.faults.intercept = lambda call: Outcome.THROTTLE if is_page(call) and cloud.clock.now() < ends else None
    assert cloud.run("customers").status == "succeeded"
    assert cloud.clock.now() >= ends
    assert published_ids(cloud) == IDS


def test_a_throttled_slot_rests_unless_it_is_the_last_at_work(cloud):
    cloud.deploy(export())
    runtime = replace(cloud.runtime, process=LambdaProcess("worker", cloud.clock.now() + cloud.timeout))
    first, second, third = (Slot(runtime, "customers", token) for token in "abc")
    assert [first.take(2), second.take(2)] == [True, True]
    first.release(throttled=True)
    second.release(throttled=True)
    assert [second.take(2), third.take(2)] == [True, False]
    cloud.clock.sleep(30)
    assert third.take(2)


def test_throttling_that_lasts_for_stuck_after_fails_the_run(cloud):
    cloud.deploy(export(extra='max_tries = 1\nstuck_after = "30s"'))
    cloud.sim.faults.outage = Outcome.THROTTLE
    assert cloud.run("customers").status == "failed"


@pytest.mark.parametrize(("timeout", "seconds_a_page"), [(15, 290), (2, 30)])
def test_running_out_of_lambda_time_uses_no_try(cloud, timeout, seconds_a_page):
    cloud.deploy(export(extra="max_tries = 1"), concurrency=1)
    cloud.timeout = timedelta(minutes=timeout)
    cloud.sim.faults.intercept = lambda call: cloud.clock.sleep(seconds_a_page) if is_page(call) else None
    assert cloud.run("customers").status == "succeeded"
    assert published_ids(cloud) == IDS


def test_the_rest_of_a_batch_is_not_started_when_time_is_short(cloud):
    cloud.deploy(export(extra="max_tries = 1") + export("others", extra="max_tries = 1"), concurrency=1)
    cloud.sim.faults.intercept = lambda call: cloud.clock.sleep(290) if is_page(call) else None
    cloud.trigger("customers")
    cloud.trigger("others")
    cloud.invoke(load.handler, sqs_event(cloud.queue.receive(), cloud.queue.receive()))
    assert cloud.jobs("others") == {}
    cloud.settle()
    assert published_ids(cloud) == published_ids(cloud, "others") == IDS


def test_rows_after_a_sources_last_checkpoint_are_published_once(cloud, monkeypatch):
    def read(self, reading, partition_info, output):
        output.emit([Record({"id": id, "_key": str(id), "_op": "upsert", "_changed_at": None}) for id in IDS])

    monkeypatch.setattr(SuiteQLSource, "read", read)
    cloud.deploy(export(), concurrency=1)
    cloud.once(lambda call: call.name == "table.put" and ".slices.json" in call.args[0].body, Fault.DIE_AFTER)
    assert cloud.run("customers").status == "succeeded"
    assert published_ids(cloud) == IDS


def test_a_huge_error_still_fits_a_table_item(cloud, monkeypatch):
    def read(*_):
        raise ValueError("x" * 500_000)

    monkeypatch.setattr(SuiteQLSource, "read", read)
    assert cloud.run("customers").error.startswith("ValueError: xxx")
    assert max(len(item.body) for item in cloud.table.items.values()) < 400_000
