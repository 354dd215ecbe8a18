from datetime import timedelta

import pytest

from nsexport.model.errors import NsexportError, UsageError
from nsexport.operations.cancel_run import cancel_run
from nsexport.operations.start_run import retry_run
from nsexport.simulator import Outcome
from tests.support.cloud import Fault
from tests.support.customers import IDS, export, is_page, published_ids, stores_slice


def fail_part_way(cloud):
    """A run that fails on the page after customer 5."""
    cloud.sim.faults.intercept = lambda call: Outcome.BAD_GATEWAY if is_page(call) and "> 5" in call.query else None
    run = cloud.run("customers")
    cloud.sim.faults.intercept = None
    assert (run.status, cloud.rows("customers")) == ("failed", [])
    return run


def test_repeated_and_overlapping_triggers_give_one_run(cloud):
    first = cloud.clock.now()
    cloud.trigger("customers", first)
    cloud.trigger("customers", first)
    cloud.clock.sleep(60)
    cloud.trigger("customers")
    cloud.settle()
    cloud.trigger("customers", first)
    assert cloud.state("customers").runs_started == 1
    assert published_ids(cloud) == IDS


def test_triggers_that_race_give_one_run(cloud):
    cloud.once(
        lambda call: call.name == "table.put" and call.args[0].partition == "exports",
        lambda: cloud.trigger("customers", cloud.clock.now() - timedelta(minutes=1)),
    )
    cloud.run("customers")
    assert cloud.state("customers").runs_started == 1


def test_a_trigger_dated_in_the_future_does_not_silence_the_schedule(cloud):
    cloud.trigger("customers", cloud.clock.now() + timedelta(days=365))
    cloud.settle()
    cloud.run("customers")
    assert cloud.state("customers").runs_started == 2


def test_a_failed_run_is_carried_on_from_its_checkpoints(cloud):
    failed = fail_part_way(cloud)
    cloud.sweep()
    cloud.clock.advance(timedelta(days=2))
    cloud.sim.traffic.reset()
    run = cloud.run("customers")
    assert (run.id, run.status) == (failed.id, "succeeded")
    assert sum(request.rows for request in cloud.sim.traffic.requests if is_page(request)) == 1
    assert published_ids(cloud) == IDS


def test_without_auto_retry_a_job_has_one_try_and_the_run_waits_for_a_person(cloud):
    cloud.deploy(export(extra="auto_retry = false"))
    failed = fail_part_way(cloud)
    assert max(job.tries for job in cloud.jobs("customers").values()) == 1
    assert cloud.run("customers") == failed
    assert retry_run(cloud.runtime, "customers").id == failed.id
    cloud.settle()
    assert published_ids(cloud) == IDS


@pytest.mark.parametrize(
    ("mode", "outdate"),
    [
        ("all", lambda cloud: cloud.clock.advance(timedelta(hours=11))),
        ("delta", lambda cloud: cloud.deploy(export(extra='where = "id > 0"'))),
        ("delta", fail_part_way),
    ],
    ids=["old snapshot", "changed definition", "no progress"],
)
def test_an_outdated_failed_run_is_replaced(cloud, mode, outdate):
    cloud.deploy(export(mode=mode))
    failed = fail_part_way(cloud)
    outdate(cloud)
    run = cloud.run("customers")
    assert run.id > failed.id
    assert {row["_run"] for row in cloud.rows("customers")} == {run.id}
    assert published_ids(cloud) == IDS


def test_a_repeated_trigger_leaves_a_failed_run_to_be_retried(cloud):
    fail_part_way(cloud)
    failed = fail_part_way(cloud)
    cloud.trigger("customers", cloud.state("customers").last_trigger)
    assert retry_run(cloud.runtime, "customers").id == failed.id


def test_a_committed_run_is_neither_cancelled_nor_replaced(cloud):
    cloud.deploy(export(mode="all"))
    cloud.intercept = lambda call: Fault.FAIL if call.name == "blobs.copy" else None
    committed = cloud.run("customers")
    assert cloud.run("customers").stalled
    with pytest.raises(NsexportError, match="would lose its rows"):
        cancel_run(cloud.runtime, committed, "ops")
    cloud.intercept = lambda call: None
    cloud.deploy(export(mode="all", extra='where = "id = 1"'))
    cloud.clock.advance(timedelta(days=40))
    cloud.sweep()
    assert cloud.run("customers").id == committed.id
    assert published_ids(cloud) == IDS


def test_a_run_does_not_go_on_under_another_account(cloud):
    cloud.once(stores_slice, lambda: cloud.deploy(export(), account="7654321"))
    assert "belongs to account 1234567" in cloud.run("customers").error
    assert cloud.sim.traffic.refused_logins == 0
    with pytest.raises(UsageError, match="belongs to account 1234567"):
        cloud.run("customers")


def test_a_committed_run_whose_work_files_are_gone_is_read_again(cloud):
    cloud.once(lambda call: call.name == "blobs.copy", cloud.blobs.files.clear)
    run = cloud.run("customers")
    assert (run.status, "is missing" in run.error) == ("failed", True)
    assert (cloud.run("customers").status, published_ids(cloud)) == ("succeeded", IDS)


def test_a_planner_that_hung_until_its_files_were_tidied_leaves_the_watermark_alone(cloud):
    def run_without_it():
        cancel_run(cloud.runtime, cloud.state("customers").run, "ops")
        cloud.run("customers")
        cloud.sweep()

    cloud.run("customers")
    cloud.once(lambda call: call.name == "blobs.open" and call.args[0].endswith("schema.json"), run_without_it)
    cloud.run("customers")
    cloud.run("customers")
    assert [manifest.full_load for manifest in cloud.manifests("customers")] == [True, False, False]
