import json
from datetime import timedelta
from pathlib import Path

import pytest

from nsexport.handlers import load, verify
from nsexport.operations.cancel_run import cancel_run
from tests.support.cloud import Fault, sqs_event
from tests.support.customers import IDS, export, stores_slice

QUARTERLY = export(extra='schedule = "rate(15 minutes)"')
WELL = {"FailedExports": 0, "OverdueExports": 0, "LoginsPaused": 0, "ActiveRuns": 0}


@pytest.fixture
def emitted(capsys):
    """The sum of each metric since the last look, read as CloudWatch reads a log."""

    def emitted():
        sums = {}
        for line in map(json.loads, capsys.readouterr().out.splitlines()):
            for group in line.get("_aws", {}).get("CloudWatchMetrics", []):
                assert (group["Namespace"], group["Dimensions"], line["stack"]) == ("nsexport", [["stack"]], "nsexport")
                for name in (metric["Name"] for metric in group["Metrics"]):
                    sums[name] = sums.get(name, 0) + sum(line[name])
        return sums

    return emitted


@pytest.fixture
def swept(cloud, emitted):
    def swept(**later):
        cloud.clock.advance(timedelta(**later))
        emitted()
        cloud.sweep()
        return emitted()

    return swept


def test_a_run_counts_its_rows_once_though_each_message_comes_twice(cloud, emitted, swept):
    cloud.queue.lateness = lambda body: [0, 0]
    cloud.run("customers")
    counts = emitted()
    assert (counts["RowsPublished"], counts["RunsFailed"]) == (len(IDS), 0)
    assert swept(days=9) == WELL


def test_a_failure_stands_while_it_is_retried_and_until_a_run_succeeds(cloud, emitted, swept):
    cloud.sim.faults.refuse_logins = True
    cloud.run("customers")
    assert emitted() == {"RowsPublished": 0, "RunsFailed": 1, "FailedExports": 1}
    assert swept() == WELL | {"FailedExports": 1, "LoginsPaused": 1}
    cloud.sim.faults.refuse_logins = False
    assert swept(minutes=30) == WELL | {"FailedExports": 1}
    cloud.trigger("customers")
    assert swept() == WELL | {"FailedExports": 1, "ActiveRuns": 1}
    cloud.settle()
    assert swept() == WELL


@pytest.mark.parametrize("give_up", ["cancel", "remove"])
def test_a_failure_that_a_person_gave_up_no_longer_counts(cloud, swept, give_up):
    cloud.intercept = lambda call: Fault.FAIL if stores_slice(call) else None
    run = cloud.run("customers")
    assert swept()["FailedExports"] == 1
    cancel_run(cloud.runtime, run, "ops") if give_up == "cancel" else cloud.deploy(export("other"))
    assert swept() == WELL


def test_an_export_whose_schedule_never_fires_is_overdue_until_it_succeeds(cloud, swept):
    cloud.deploy(QUARTERLY)
    assert [swept(minutes=minutes)["OverdueExports"] for minutes in (0, 45, 1)] == [0, 0, 1]
    cloud.run("customers")
    assert [swept(minutes=minutes)["OverdueExports"] for minutes in (0, 44, 2)] == [0, 0, 1]


def test_a_weekday_schedule_is_not_overdue_at_the_weekend_in_its_zone(cloud, swept):
    cloud.deploy(export(extra='schedule = "cron(0 1 ? * MON-FRI *)"\ntimezone = "America/Los_Angeles"'))
    swept(days=4)
    cloud.run("customers")
    # From Friday 10:00 UTC. The clocks change on Sunday, so Monday's trigger is at 08:00 UTC.
    assert swept(days=2, hours=22, minutes=29)["OverdueExports"] == 0
    assert swept(minutes=2)["OverdueExports"] == 1


def test_a_run_that_reaches_no_worker_is_overdue(cloud, swept):
    cloud.queue.lateness = lambda body: []
    cloud.trigger("customers")
    assert [swept(minutes=minutes)["OverdueExports"] for minutes in (30, 1)] == [0, 1]


def test_a_stack_has_a_day_to_get_its_credentials(cloud, swept):
    cloud.deploy(QUARTERLY)
    cloud.secret = None
    swept()
    found = []
    for hours in (23, 2):
        cloud.clock.advance(timedelta(hours=hours))
        cloud.trigger("customers")
        found.append(swept())
    assert found == [WELL, WELL | {"OverdueExports": 1}]


def test_a_scheduled_comparison_counts_until_one_is_clean_or_its_schedule_is_removed(cloud, swept):
    event = json.loads((Path(__file__).parents[2] / "events/verify.json").read_text())
    verified = export(extra='verify_schedule = "rate(1 day)"')

    def failed_after_comparing():
        cloud.invoke(verify.handler, event)
        return swept(minutes=16)["FailedVerifications"]

    cloud.deploy(verified)
    cloud.run("customers")
    assert failed_after_comparing() == 0
    cloud.once(lambda call: call.name == "blobs.open", Fault.DIE_BEFORE)
    assert failed_after_comparing() == 1
    assert failed_after_comparing() == 0
    cloud.sim.data.delete("customer", 3, trace=False)
    assert failed_after_comparing() == 1
    cloud.deploy(export())
    assert swept() == WELL


def test_a_sweep_that_cannot_read_the_table_reports_nothing(cloud, swept):
    cloud.intercept = lambda call: Fault.FAIL
    assert swept() == {}


def test_only_the_bad_message_of_a_batch_comes_back(cloud, emitted):
    cloud.trigger("customers")
    reply = cloud.invoke(load.handler, sqs_event("not a nudge", cloud.queue.receive()))
    assert reply == {"batchItemFailures": [{"itemIdentifier": "m0"}]}
    assert emitted()["MessagesFailed"] == 1
    assert cloud.jobs("customers")["1-plan"].state == "complete"
