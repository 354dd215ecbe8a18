"""One fault at each backend call, in turn, of a partitioned delta that overlaps the run before it."""

import itertools
import json
import random
from contextlib import suppress

import pytest

from nsexport.keyindex.shards import Directory
from nsexport.model import documents
from nsexport.model.errors import NsexportError
from nsexport.operations.cancel_run import cancel_run
from tests.support.cloud import WRITES, Fault
from tests.support.customers import IDS, add_customers, export, published_ids

ALL_IDS = [*IDS, 7]


@pytest.fixture
def rewind(cloud):
    # With a slot to spare, no job spends a quarter of an hour asking for the slot of a dead worker.
    cloud.deploy(export(extra='stuck_after = "1m"'), concurrency=3)
    cloud.run("customers")
    add_customers(cloud.sim, [7])
    cloud.clock.sleep(1)
    items, files, now = dict(cloud.table.items), dict(cloud.blobs.files), cloud.clock.now()

    def rewind():
        cloud.table.items, cloud.blobs.files, cloud.queue.messages = dict(items), dict(files), []
        cloud.sim.clock.set(now)

    return rewind


def run_and_sweep(cloud):
    due_at = cloud.clock.now()
    # Lambda invokes the schedule handler again after a failure.
    for _ in range(2):
        cloud.trigger("customers", due_at)
    cloud.settle()
    cloud.sweep()


def named_files(cloud):
    return [file.path for manifest in cloud.manifests("customers") for file in manifest.files]


def check_published_once(cloud):
    assert cloud.state("customers").run.status == "succeeded"
    assert published_ids(cloud) == ALL_IDS
    assert named_files(cloud) == list(cloud.blobs.keys("customers/data/"))
    bookmark = cloud.state("customers").bookmark
    shards = [shard.file for shard in documents.load(cloud.blobs, bookmark.index, Directory).shards]
    assert {bookmark.schema_cache, *shards} <= cloud.blobs.files.keys()


def at_each_call(cloud, rewind, counts, act):
    """Yields after each run in which `act` struck one call."""
    for target in itertools.count():
        rewind()
        numbers = itertools.count()
        cloud.once(lambda call, numbers=numbers, target=target: counts(call) and next(numbers) == target, act)
        armed = cloud.intercept
        run_and_sweep(cloud)
        if cloud.intercept is armed:
            assert target > 5
            return
        yield


def moves_the_run(call):
    return call.name == "table.put" and call.args[0].partition == "exports"


def is_write(call):
    return call.name in WRITES


@pytest.mark.parametrize(
    ("fault", "counts"),
    [(Fault.DIE_BEFORE, lambda call: True), (Fault.LOSE_REPLY, is_write)],
    ids=["death", "lost reply"],
)
def test_each_row_is_published_once(cloud, rewind, fault, counts):
    def strike():
        assert set(named_files(cloud)) <= cloud.blobs.files.keys()
        return fault

    for _ in at_each_call(cloud, rewind, counts, strike):
        check_published_once(cloud)


@pytest.mark.parametrize("fault", [Fault.DIE_BEFORE, Fault.LOSE_REPLY], ids=["death", "lost reply"])
def test_each_event_arrives_and_a_repeat_is_the_same_event(cloud, rewind, fault):
    cloud.deploy(export(extra='stuck_after = "1m"\nto = ["files", "events"]'), concurrency=3)

    def touches_events(call):
        if call.name == "blobs.put" and call.args[0].endswith(".events.gz"):
            return True
        return is_write(call) and cloud.state("customers").run.round.last_dispatched == "6-events"

    for _ in at_each_call(cloud, rewind, touches_events, fault):
        check_published_once(cloud)
        record, outcome = sorted(set(cloud.bus.events), key=lambda event: event.type)
        assert (json.loads(record.detail)["record_id"], outcome.type) == ("7", "run.succeeded")
        cloud.bus.events.clear()


def test_a_worker_that_wakes_after_the_next_run_began_changes_nothing(cloud, rewind):
    def hang():
        cloud.run("customers")
        cloud.sweep()
        cloud.clock.sleep(1)
        cloud.trigger("customers")

    for _ in at_each_call(cloud, rewind, is_write, hang):
        cloud.settle()
        check_published_once(cloud)


def test_a_cancel_at_any_step_publishes_all_of_the_run_or_none(cloud, rewind):
    def cancel():
        with suppress(NsexportError):
            cancel_run(cloud.runtime, cloud.state("customers").run, "ops")

    outcomes = set()
    for _ in at_each_call(cloud, rewind, moves_the_run, cancel):
        outcomes.add(status := cloud.state("customers").run.status)
        if status == "cancelled":
            assert published_ids(cloud) == IDS
            cloud.run("customers")
        check_published_once(cloud)
    assert outcomes == {"cancelled", "succeeded"}


@pytest.mark.parametrize("seed", range(5))
def test_messages_may_come_twice_late_or_never(cloud, rewind, seed):
    dice = random.Random(seed)
    cloud.queue.lateness = lambda body: [dice.randrange(90) for _ in range(dice.randrange(4))]
    run_and_sweep(cloud)
    cloud.settle(until=lambda: not cloud.queue.messages)
    check_published_once(cloud)
