from datetime import timedelta
from itertools import count

from nsexport.operations.pause import pause, resume
from nsexport.operations.status import export_status
from tests.support.cloud import Cloud
from tests.support.customers import add_customers, export, published_ids
from tests.support.webhooks import ORDERS, save

DAY = timedelta(days=1)


def test_paused_export_starts_no_run_is_not_overdue_and_catches_up(sim):
    add_customers(sim, [1])
    with sim.serve() as base_url:
        cloud = Cloud(sim, base_url)
        cloud.deploy(export(extra='schedule = "rate(15 minutes)"'))
        cloud.sweep()
        first = cloud.run("customers")
        pause(cloud.runtime, ["customers"])
        add_customers(sim, [2])
        cloud.clock.advance(DAY)
        assert cloud.run("customers") == first
        assert export_status(cloud.runtime, "customers").overdue_since is None

        resume(cloud.runtime, ["customers"])
        assert export_status(cloud.runtime, "customers").health == "ok"
        cloud.run("customers")
    assert published_ids(cloud) == [1, 2]


def test_pause_that_lands_between_the_swaps_of_a_trigger_leaves_a_failed_run_alone(sim):
    cloud, reads = Cloud(sim, "http://127.0.0.1:9"), count(1)
    cloud.deploy(export())
    cloud.trigger("customers")
    cloud.runtime.update_state("customers", lambda state: setattr(state.run, "status", "failed"))
    cloud.clock.advance(timedelta(minutes=1))
    cloud.once(
        lambda call: call == ("table.get", ("exports", "customers")) and next(reads) == 2,
        lambda: pause(cloud.runtime, ["customers"]),
    )
    cloud.trigger("customers")
    state = cloud.state("customers")
    assert (bool(state.paused_at), state.run.status) == (True, "failed")


def test_paused_listener_keeps_its_saves_and_queues_nothing(sim):
    cloud = Cloud(sim, "http://127.0.0.1:9")
    cloud.deploy(ORDERS)
    pause(cloud.runtime, ["orders"])
    assert cloud.post("first", save(901)) == 202
    cloud.sweep()
    assert (cloud.deliver(), cloud.deliver(), cloud.events("orders")) == (True, False, [])
    resume(cloud.runtime, ["orders"])
    while cloud.deliver():
        pass
    assert [event["record_id"] for event in cloud.events("orders")] == ["901"]


def test_pause_takes_a_sync_or_everything_and_status_says_since_when(project, sim):
    sim.data.insert("term", name="Net 30")
    project.configure(export() + '[syncs.ledger]\ntables = ["term"]\nto = "files"')
    project.cli("pause", "--all")
    status = project.report("status")
    assert {one["health"] for one in (*status["syncs"], *status["exports"])} == {"paused"}
    assert "customers: paused since 20" in (checked := project.cli("status", "--check")).stdout
    assert checked.exit_code == 0
    assert "nsexport resume ledger" in project.fail("ledger")

    project.cli("resume", "ledger")
    assert project.run("ledger")["rows"] == 1
    assert "nsexport resume customers" in project.fail("customers")
