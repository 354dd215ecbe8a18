"""A record that breaks a transform becomes a problem, which stays until it is settled, and the others go on."""

import threading
from datetime import timedelta

import pytest

from nsexport.operations.resolve import dismiss
from nsexport.operations.retry_problems import retry_problems
from nsexport.operations.selection import select
from nsexport.operations.status import overall_status
from nsexport.pipeline.requests import start_repair
from tests.handlers.test_metrics import emitted, swept
from tests.support.customers import add_customers, export
from tests.support.loaders import LOADER, write_code
from tests.support.webhooks import ORDERS, save

__all__ = ["emitted", "swept"]

SHAPED = 'transform = "loaders/rates.py:shape"\n'
CODE = """
def shape(record):
    return world.misbehave(record) if int(record["_key"]) in world.bad else record | {"count": 1}

def load(ctx):
    ctx.import_set_table.add_column("id", type="integer")
    for id_ in world.ids:
        ctx.import_set_table.insert({"id": id_})
"""


@pytest.fixture(autouse=True)
def code(project, world):
    write_code(project, CODE)
    world.bad, world.misbehave = (), lambda record: 1 / 0


@pytest.fixture
def hang(cloud):
    """A transform that lets so many seconds pass, and does not return."""
    over = threading.Event()
    yield lambda seconds: lambda record: (cloud.clock.advance(timedelta(seconds=seconds)), over.wait())
    over.set()


def post(cloud, ids):
    for id_ in ids:
        cloud.post(f"save-{id_}", save(id_))
    settle(cloud)


def settle(cloud):
    cloud.settle(until=lambda: not any(partition == "inbox/orders" for partition, _ in cloud.table.items))
    cloud.settle()


def published(cloud, name="orders"):
    return sorted(int(row["_key"]) for row in cloud.rows(name))


def problems(cloud, name="orders"):
    return select(cloud.runtime, name, None, None).problems


def leave(record):
    raise SystemExit


@pytest.mark.parametrize(
    ("setting", "misbehave", "cause"),
    [
        ("", lambda record: 1 / 0, "ZeroDivisionError"),
        ("", leave, "SystemExit"),
        ("", lambda record: {"count": float("nan")}, "not finite"),
        ('format = "parquet"', lambda record: {"count": "one"}, "'count' is text"),
    ],
)
def test_save_that_breaks_the_transform_holds_up_no_other(cloud, world, setting, misbehave, cause):
    cloud.deploy(ORDERS + SHAPED + setting)
    world.bad, world.misbehave = (2, 4, 5), misbehave
    for batch in ([1], [2, 3], [4], [5, 6]):
        post(cloud, batch)
    assert (published(cloud), [cause in one.cause for one in problems(cloud)]) == ([1, 3, 6], [True] * 3)

    world.bad = ()
    dismiss(cloud.runtime, "orders", select(cloud.runtime, "orders", None, problems(cloud)[0].id), "ops")
    retry_problems(cloud.runtime, cloud.config.listener("orders"), problems(cloud), "ops")
    settle(cloud)
    assert (published(cloud), overall_status(cloud.runtime).listeners[0].health) == ([1, 3, 4, 5, 6], "ok")


def test_saves_that_hang_the_transform_for_longer_than_a_worker_lives_hold_up_no_other(cloud, world, hang):
    cloud.timeout = timedelta(minutes=2)
    cloud.deploy(ORDERS + SHAPED)
    world.bad, world.misbehave = range(2, 16), hang(10)
    post(cloud, range(1, 17))
    assert published(cloud) == [1, 16]
    assert ["did not return within 10 seconds" in one.cause for one in problems(cloud)] == [True] * 14


def test_inbox_that_a_limit_has_blocked_carries_on_without_it(cloud, world):
    cloud.deploy(ORDERS + SHAPED + "max_rejected = 0")
    world.bad = (1,)
    for id_ in (1, 2):
        cloud.post(f"save-{id_}", save(id_))
    cloud.settle(until=lambda: cloud.state("orders").failing)

    cloud.deploy(ORDERS + SHAPED)
    settle(cloud)
    cloud.sweep()
    assert (published(cloud), len(problems(cloud))) == ([2], 1)


def test_record_that_hangs_an_exports_transform_obeys_max_rejected(cloud, sim, world, hang):
    add_customers(sim, [1, 2, 3])
    world.bad, world.misbehave = (2,), hang(60)
    cloud.deploy(export(extra=SHAPED))
    assert "raise `max_rejected`" in cloud.run("customers").error

    cloud.deploy(export(extra=SHAPED + "max_rejected = 1"))
    assert (cloud.run("customers").rejected, published(cloud, "customers")) == (1, [1, 3])


def test_open_problem_keeps_its_alarm_and_its_data_however_old_it_is(cloud, world, swept):
    cloud.deploy(LOADER + SHAPED + 'mode = "delta"\nkey = "id"')
    world.bad, world.ids = (2,), [1, 2]
    cloud.run("rates")
    world.ids = []
    cloud.run("rates")
    assert [swept(days=days)["FailedExports"] for days in (0, 400, 2)] == [1, 1, 1]
    assert overall_status(cloud.runtime).exports[0].health == "problems"

    retrial = retry_problems(cloud.runtime, cloud.config.export("rates"), problems(cloud, "rates"), "ops")
    world.bad = ()
    start_repair(cloud.runtime, cloud.config.export("rates"), retrial.repair)
    cloud.settle()
    assert (published(cloud, "rates"), swept(days=2)["FailedExports"]) == ([1, 2], 0)
    assert not [run for run in cloud.runtime.history("rates").scan() if run.purpose is None]
