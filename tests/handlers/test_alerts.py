import json
from datetime import timedelta

import pytest

from nsexport.config.document import parse_config
from nsexport.model.problems import Problem
from nsexport.model.visibility import LostAccessError
from nsexport.operations.alerts.message import compose
from nsexport.operations.alerts.troubles import Trouble
from nsexport.operations.discretion import discreet, discreet_link
from nsexport.operations.pause import pause, resume
from nsexport.operations.removed import dismiss_waiting, what_waits
from nsexport.operations.verdicts import note_verdict
from nsexport.pipeline.problems import key_of, newest_problems, resolve_problems, store_problem
from tests.support.cloud import BackendError, Fault
from tests.support.customers import export
from tests.support.webhooks import ORDERS, save

QUARTERLY = 'schedule = "rate(15 minutes)"'
PAGE = "https://1234567.app.netsuite.com/app/common/entity/entity.nl?id="


@pytest.fixture
def told(cloud):
    """The messages since the last look, after a sweep at each of so many minutes from the one before."""

    def told(*minutes):
        for wait in minutes:
            cloud.clock.advance(timedelta(minutes=wait))
            cloud.sweep()
        messages, cloud.topic.messages = cloud.topic.messages, []
        return messages

    return told


def subjects(messages):
    return [subject.removesuffix(" [nsexport]") for subject, _ in messages]


def test_each_failure_is_told_once_however_it_is_retried_and_so_is_its_end(cloud, told):
    cloud.deploy(export(extra=QUARTERLY) + export("second"))
    cloud.sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    cloud.trigger("customers", at=cloud.clock.now() + timedelta(seconds=1))
    [(subject, body)] = told(0)
    assert subject == "customers failed [nsexport]"
    assert "Cause: NetSuite does not know the table 'customer'" in body
    assert "`nsexport retry customers`" in body
    cloud.settle()
    assert told(10, 60, 10) == []

    cloud.run("second")
    [(subject, body)] = told(1)
    assert (subject, body.splitlines()[-1]) == ("second failed [nsexport]", "Still unwell: customers.")
    cloud.sim.faults.barred_tables = set()
    cloud.run("second")
    assert told(1, 3) == []
    assert subjects(told(2, 10)) == ["second no longer fails"]
    cloud.deploy(export("second"))
    assert subjects(told(1, 10)) == ["customers was removed with work left open"]


def test_a_pause_is_neither_a_trouble_nor_the_end_of_one(cloud, told):
    cloud.deploy(export() + export("second", extra=QUARTERLY))
    cloud.sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    assert subjects(told(0)) == ["customers failed"]
    for name in ("customers", "second"):
        cloud.runtime.update_state(name, lambda state: setattr(state, "paused_at", cloud.clock.now()))
    assert told(1, 120, 10) == []
    cloud.runtime.update_state("customers", lambda state: setattr(state, "paused_at", None))
    assert told(1, 10) == []


def test_an_overdue_export_recovers_by_a_run_and_not_by_a_pause_or_another_schedule(cloud, told):
    cloud.deploy(export(extra=QUARTERLY))
    assert subjects(told(0, 60)) == ["customers is overdue"]
    pause(cloud.runtime, ["customers"])
    resume(cloud.runtime, ["customers"])
    assert told(1, 10) == []
    cloud.deploy(export(extra='schedule = "rate(1 day)"'))
    assert told(1, 10) == []
    cloud.run("customers")
    assert subjects(told(1, 5)) == ["customers is no longer overdue"]


def test_dropping_a_check_is_no_recovery(cloud, told):
    cloud.deploy(export(extra='verify_schedule = "rate(1 day)"') + ORDERS + 'expect_every = "1h"')
    told(0)
    cloud.clock.advance(timedelta(hours=2))
    note_verdict(cloud.runtime, "customers", at=cloud.clock.now(), differences=1)
    assert subjects(told(0)) == ["orders is silent, and 1 more"]
    cloud.deploy(export() + ORDERS)
    assert told(1, 10) == []
    cloud.post("one", save(1))
    assert subjects(told(1, 5)) == ["orders hears saves again"]


def test_a_sync_that_netsuite_refuses_does_not_recover_by_another_prefix(cloud, told):
    sync = '[syncs.ledger]\ntables = ["customer"]\nto = ["files"]\n'
    cloud.deploy(sync)
    cloud.runtime.update_state("customer", lambda state: setattr(state, "absent_at", cloud.clock.now()))
    assert subjects(told(0)) == ["ledger failed"]
    cloud.deploy(sync + 'prefix = "ns_"\nearlier_prefix = ""')
    assert told(1, 10) == []
    cloud.run("ns_customer")
    assert subjects(told(1, 5)) == ["ledger no longer fails"]


def test_a_doubtful_name_is_told_once_with_what_to_write(cloud, told):
    cloud.run("customers")
    cloud.deploy(export("clients", extra=QUARTERLY))
    [(subject, body)] = told(1)
    assert subject == "clients is stopped [nsexport]"
    assert ('write renamed_from = "customers" in [exports.clients]' in body, "retry" in body) == (True, False)
    assert told(60, 10) == []
    cloud.deploy(export("clients", extra=f'{QUARTERLY}\nrenamed_from = "customers"'))
    cloud.run("clients")
    assert subjects(told(1, 5)) == ["clients is no longer stopped"]


def test_a_rename_that_waits_for_a_failed_run_quotes_no_record_and_does_not_recover_by_a_try(cloud, told):
    class Odd(BackendError):
        pass

    def refuse(event):
        if event.type.startswith("record."):
            raise Odd("Name-1")

    settings = 'to = ["events"]\nmax_tries = 1\n'
    cloud.deploy(export(extra=settings))
    cloud.bus.refuse = refuse
    assert cloud.run("customers").error == "Odd: Name-1"
    cloud.deploy(export("clients", extra=f'{settings}renamed_from = "customers"'))
    [(subject, body)] = told(1)
    assert (subject, "Name-1" in body) == ("clients is stopped [nsexport]", False)
    assert ("An unexpected Odd" in body, "`nsexport cancel customers`" in body) == (True, True)
    assert (told(15, 1, 10), cloud.state("customers").run.status) == ([], "running")
    cloud.bus.refuse = lambda event: None
    cloud.settle()
    assert subjects(told(1, 5)) == ["clients is no longer stopped"]


def test_renaming_an_unwell_export_is_no_recovery(cloud, told):
    store_problem(cloud.runtime, cloud.run("customers"), Problem(id="a", kind="event", cause="The bus refused it."))
    cloud.sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    assert subjects(told(1)) == ["customers failed, and 1 more"]
    cloud.deploy(export("clients", extra='renamed_from = "customers"'))
    assert subjects(told(1, 10, 10)) == ["clients has undelivered events"]


def test_saves_that_a_paused_listener_leaves_behind_are_told_once_it_is_removed(cloud, told):
    cloud.deploy(export() + ORDERS)
    pause(cloud.runtime, ["orders"])
    cloud.post("one", save(1))
    assert told(1) == []
    cloud.deploy(export())
    [(subject, body)] = told(1, 10, 24 * 60)
    assert subject == "orders was removed with work left open [nsexport]"
    assert ("Unpublished saves: 1." in body, "`nsexport resolve orders`" in body) == (True, True)
    dismiss_waiting(cloud.runtime, "orders", what_waits(cloud.runtime, "orders"))
    assert subjects(told(1, 5)) == ["orders was put back, taken over or resolved"]


def test_a_syncs_tables_that_fail_over_some_minutes_are_one_message(cloud, told):
    tables = ["customer", "vendor", "employee"]
    cloud.deploy(f'[syncs.ledger]\ntables = {json.dumps(tables)}\nto = ["files"]')
    cloud.sim.faults.barred_tables = set(tables)
    for table in tables:
        cloud.run(table)
        assert told(0, 3) == []
    [(subject, body)] = told(2, 10)
    assert subject == "ledger (3 tables) failed [nsexport]"
    assert all(f"Cause ({table}): " in body for table in tables)


def test_a_thousand_problems_are_one_message_with_ten_links_and_no_record_data(cloud, told):
    cloud.deploy(export(extra='link = "https://crm.example.com/{{entityid}}"'))
    run = cloud.run("customers")
    for id in range(1000):
        cause = f"fix.py:shape raised KeyError: 'Name-{id}' (line 3). Fix the transform. Then run `nsexport retry`."
        about = {"record_type": "customer", "record_id": str(id), "link": f"https://crm.example.com/Name-{id}"}
        store_problem(cloud.runtime, run, Problem(id=f"{id:04}", cause=cause, **about))
    [(subject, body)] = told(1, 10)
    assert subject == "customers has rejected rows [nsexport]"
    assert (body.count(PAGE), body.count("raised KeyError (line 3)."), "Name-" in body) == (10, 1, False)

    store_problem(cloud.runtime, run, Problem(id="event", kind="event", cause="The bus refused it."))
    assert subjects(told(1, 10)) == ["customers has undelivered events"]
    assert told(24 * 60) == []
    for number in "12":
        cloud.clock.sleep(1)
        store_problem(cloud.runtime, run, Problem(id=f"event{number}", kind="event", cause="The bus refused it."))
        assert subjects(told(1, 10)) == (["customers has undelivered events"] if number == "1" else [])
    resolve_problems(cloud.runtime, "customers", map(key_of, list(newest_problems(cloud.runtime, "customers"))), None)
    assert subjects(told(1, 5)) == ["customers has no rejected rows left, and 1 more"]


@pytest.mark.parametrize("fault", list(Fault))
@pytest.mark.parametrize("at", ["table.put", "topic.publish"])
def test_a_failure_is_told_though_the_sweep_dies_or_sns_fails(cloud, told, at, fault):
    cloud.sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    cloud.once(lambda call: call.name == at and (at != "table.put" or call.args[0].key == "alerts"), fault)
    was_sent_unnoted = at == "topic.publish" and fault in (Fault.DIE_AFTER, Fault.LOSE_REPLY)
    assert subjects(told(1, 1, 10)) == ["customers failed"] * (1 + was_sent_unnoted)


def test_a_failure_that_came_and_went_while_sns_was_down_is_told_afterwards(cloud, told):
    cloud.intercept = lambda call: Fault.FAIL if call.name == "topic.publish" else None
    cloud.sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    told(1)
    cloud.sim.faults.barred_tables = set()
    cloud.run("customers")
    told(1, 10)
    cloud.intercept = lambda call: None
    assert subjects(told(1, 1)) == ["customers failed", "customers no longer fails"]


@pytest.mark.parametrize(
    ("began", "ended"), [("is refused", "is accepted again"), ("has no credentials", "has credentials")]
)
def test_a_login_that_stops_every_export_is_told_once(cloud, told, began, ended):
    cloud.deploy(export(extra=QUARTERLY) + export("second", extra=QUARTERLY))
    secret, cloud.sim.faults.refuse_logins = cloud.secret, began == "is refused"
    cloud.secret = secret if began == "is refused" else None
    messages = told(0)
    for _ in range(3):
        cloud.trigger("customers")
        cloud.trigger("second")
        cloud.settle()
        messages += told(1, 40, 14 * 60)
    assert subjects(messages) == [f"the NetSuite login {began}"]

    cloud.secret, cloud.sim.faults.refuse_logins = secret, False
    cloud.run("customers")
    assert subjects(told(1, 5)) == [f"the NetSuite login {ended}"]
    cloud.run("second")
    assert told(1, 10) == []


def test_the_certificates_end_is_told_thirty_days_ahead(cloud, told):
    def store(days):
        expires = (cloud.clock.now() + timedelta(days=days)).date().isoformat()
        cloud.secret = json.dumps(cloud.sim.credentials("oauth2") | {"certificate_expires": expires})
        cloud.run("customers")
        return expires

    expires = store(31)
    assert told(1) == []
    [(_, body)] = told(24 * 60, 24 * 60)
    assert f"The OAuth 2.0 certificate expires on {expires}." in body
    assert "`nsexport credentials --renew`" in body
    store(700)
    assert subjects(told(1, 5)) == ["the NetSuite login no longer needs a new certificate"]


@pytest.mark.parametrize(
    ("cause", "kept"),
    [
        ("a/b.py:load raised Oops: Ann\n(line 9) raised Ann (line 4)", "a/b.py:load raised Oops (line 4)."),
        ("b.py:shape returned a row whose column 'Ann' is odd.", "b.py:shape returned what cannot be published."),
        ("InvalidOperation: Ann", "An unexpected InvalidOperation was raised."),
        ("Fix it. NetSuite answered 400 USER_ERROR (operation 1): Ann", "Fix it. NetSuite answered 400 USER_ERROR."),
        ("Fix it. The RESTlet answered INVALID_KEY: Ann", "Fix it. The RESTlet answered INVALID_KEY."),
        ("The column 'Ann' is not declared. Declare it.", "A column is not declared. Declare it."),
        (str(LostAccessError('the subsidiary "Ann\'s (2)" (3)')), str(LostAccessError("the subsidiary 3"))),
        ("exports.orders: raise `max_rejected`.", "exports.orders: raise `max_rejected`."),
        ("exported_field: 'custentity_a' is not a checkbox.", "exported_field: 'custentity_a' is not a checkbox."),
    ],
)
def test_a_cause_keeps_only_nsexports_own_words(cause, kept):
    assert discreet(cause) == kept


def test_a_key_of_the_users_is_in_no_link():
    keyed = {"record": "customer", "columns": ["phone"], "key": "phone"}
    config = parse_config({"netsuite": {"account": "1234567"}, "exports": {"keyed": keyed}})
    problem = Problem(cause="", record_type="customer", record_id="5550100", link=f"{PAGE}5550100")
    assert discreet_link("1234567", config.exports["keyed"], problem) is None


def test_hundreds_of_long_causes_fit_in_a_message(cloud):
    troubles = [Trouble(f"e{n:03}" + "x" * 60, "failed", lambda: ["東" * 4000]) for n in range(500)]
    message = compose(cloud.runtime, "now", troubles, [(one.name, "row") for one in troubles], ["other"])
    cloud.topic.publish(message.subject, message.body)
    assert len(message.body.encode()) < 40_000
