"""A bus that refuses, throttles or is out of reach."""

import json
from collections import Counter
from datetime import timedelta

import pytest

from nsexport.destinations.events import destination as events
from nsexport.model.events import Refusal
from nsexport.operations.health import health
from nsexport.operations.resolve import dismiss
from nsexport.operations.selection import select
from nsexport.operations.status import export_status
from tests.support.cloud import Fault
from tests.support.customers import IDS, export, published_ids

BROKEN, THROTTLED = Refusal("InternalFailure"), Refusal("ThrottlingException", throttled=True)


@pytest.fixture(autouse=True)
def _small_passes(monkeypatch):
    monkeypatch.setattr(events, "_EVENTS_PER_CHECKPOINT", 4)
    monkeypatch.setattr(events, "_MOST_WAITING", 2)


def deploy(cloud, extra=""):
    cloud.deploy(export(extra=f'to = ["files", "events"]\n{extra}'))


def refuse(cloud, answer):
    """`answer(subject, nth)` is asked of each offer of a record's id or a run event's type. Counts the offers."""
    offers = Counter()

    def ask(event):
        subject = int(json.loads(event.detail).get("record_id", 0)) or event.type
        offers[subject] += 1
        return answer(subject, offers[subject])

    cloud.bus.refuse = ask
    return offers


def arrived(cloud):
    return [int(event["record_id"]) for event in cloud.events("customers")]


def problems(cloud):
    return export_status(cloud.runtime, "customers").problems


def outcomes(cloud):
    return [event.type for event in cloud.bus.events if event.type.startswith("run.")]


def test_only_refused_events_are_sent_again_and_after_the_others(cloud):
    deploy(cloud, "max_tries = 3")
    refuse(cloud, lambda subject, nth: BROKEN if subject in (2, 6) and nth < 3 else None)
    run = cloud.run("customers")
    assert arrived(cloud) == [1, 3, 4, 5, 2, 6]
    assert (run.status, problems(cloud)) == ("succeeded", [])
    assert run.finished_at - run.started_at >= timedelta(seconds=2 + 4)


@pytest.mark.parametrize("keeps_data", [True, False])
def test_an_event_that_uses_up_its_tries_is_a_problem_until_it_is_resolved(cloud, keeps_data):
    deploy(cloud, f'max_tries = 3\nkeep = "2d"\nkeep_retry_data = {json.dumps(keeps_data)}')
    offers = refuse(cloud, lambda subject, _: BROKEN if subject in (2, 3) else None)
    run = cloud.run("customers")
    cloud.sweep()
    assert (run.status, run.problems, arrived(cloud), offers[2]) == ("succeeded", 2, [1, 4, 5, 6], 3)
    assert [state.name for state in health(cloud.runtime).failed] == ["customers"]
    assert [event["problems"] for event in cloud.events("customers", "run.")] == [2]

    assert cloud.run("customers").problems == 0
    cloud.sweep()
    assert b"Name-" not in repr(cloud.table.items).encode()
    assert sorted(problem.record_id for problem in problems(cloud)) == ["2", "3"]
    for problem in problems(cloud):
        assert problem.link.endswith(f"entity.nl?id={problem.record_id}")
        assert "3 times (InternalFailure)" in problem.cause
        assert bool(problem.data_url) == keeps_data
        if keeps_data:
            detail = json.load(cloud.blobs.open(problem.data_url.removeprefix("s3://bucket/")))
            assert (detail["id"], detail["data"]["entityid"]) == (problem.id, f"Name-{problem.record_id}")
    assert len(list(cloud.blobs.keys(".work/customers/problems/"))) == 2 * keeps_data

    cloud.clock.advance(timedelta(days=2))
    cloud.sweep()
    assert len(problems(cloud)) == 2
    dismiss(cloud.runtime, "customers", select(cloud.runtime, "customers", None, None), "ops")
    cloud.sweep()
    assert (problems(cloud), list(cloud.blobs.keys(".work/customers/problems/"))) == ([], [])


def test_throttling_uses_up_no_try(cloud):
    deploy(cloud, "max_tries = 1")
    refuse(cloud, lambda subject, nth: THROTTLED if subject in IDS and nth < 5 else None)
    assert (cloud.run("customers").status, arrived(cloud), problems(cloud)) == ("succeeded", IDS, [])


@pytest.mark.parametrize(("refusal", "cause"), [(BROKEN, "refused 4 events in a row"), (THROTTLED, "throttling")])
def test_a_bus_that_takes_nothing_fails_the_run_and_loses_nothing(cloud, refusal, cause):
    deploy(cloud, 'stuck_after = "10s"')
    refuse(cloud, lambda subject, _: refusal if subject in IDS else None)
    failed = cloud.run("customers")
    assert (failed.status, cause in failed.error, published_ids(cloud)) == ("failed", True, IDS)

    # The commit is all that the delivery needs.
    cloud.deploy(export(extra='where = "id = 1"'))
    refuse(cloud, lambda *_: None)
    assert cloud.run("customers").id == failed.id
    assert (arrived(cloud), problems(cloud), outcomes(cloud)) == (IDS, [], ["run.failed", "run.succeeded"])
    first, second = cloud.events("customers", "run.")
    assert (first["error"], first["rows"], second["error"], second["rows"]) == (failed.error, 0, None, 6)
    assert first["id"] != second["id"]


@pytest.mark.parametrize("fault", list(Fault))
def test_a_failure_is_announced_though_its_worker_dies_and_the_run_is_carried_on(cloud, fault):
    deploy(cloud)
    cloud.sim.faults.refuse_logins = True
    cloud.once(lambda call: call.name == "bus.put", fault)
    run = cloud.run("customers")
    cloud.sim.faults.refuse_logins = False
    cloud.clock.advance(timedelta(minutes=31))
    cloud.trigger("customers")
    for _ in range(2):
        cloud.sweep()
    failures = cloud.events("customers", "run.failed")
    assert len(failures) == (2 if fault in (Fault.DIE_AFTER, Fault.LOSE_REPLY) else 1)
    assert failures[0] == failures[-1]
    assert {"name": "customers", "account": "1234567", "run": run.id, "status": "failed"}.items() <= failures[0].items()


def test_a_run_event_that_uses_up_its_tries_is_a_problem(cloud):
    deploy(cloud)
    offers = refuse(cloud, lambda subject, _: None if subject in IDS else BROKEN)
    cloud.run("customers")
    for _ in range(3):
        cloud.sweep()
    assert (offers["run.succeeded"], [problem.subject for problem in problems(cloud)]) == (2, ["run.succeeded"])


def test_run_events_wait_for_a_bus_that_is_out_of_reach_up_to_a_bound(cloud, monkeypatch):
    monkeypatch.setattr("nsexport.destinations.events.run_events._MOST_WAITING", 2)
    deploy(cloud)
    runs = [cloud.run("customers").id]
    cloud.intercept = lambda call: Fault.FAIL if call.name == "bus.put" else None
    runs += [cloud.run("customers").id for _ in range(3)]
    cloud.intercept = lambda call: None
    cloud.sweep()
    assert [problem.run for problem in problems(cloud)] == runs[1:2]
    assert [event["run"] for event in cloud.events("customers", "run.")] == [runs[0], *runs[2:]]
