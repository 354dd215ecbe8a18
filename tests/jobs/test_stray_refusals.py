"""One refusal of credentials that have been working, and revoked ones, when each Lambda has a client of its own."""

import itertools
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from nsexport.jobs.logins import pause_in_force
from nsexport.operations.cancel_run import cancel_run
from nsexport.simulator.faults import Outcome
from nsexport.wiring.assemble import Connection
from tests.support.customers import IDS, export, is_page, published_ids
from tests.support.searches import add_orders, add_search, search_export

NAMES = ["customers", "b", "c", "d", "e", "f"]
ONE_TRY = "[jobs]\nmax_tries = 1\n"


@pytest.fixture(params=["tba", "oauth2"])
def lambdas(cloud, request):
    """Every invocation is a cold start, and NetSuite has accepted the credentials."""
    invoke = cloud.invoke

    def invoke_cold(handler, event):
        cloud._connection = Connection(cloud.config, cloud.clock, lambda: cloud.secret, "The secret")
        return invoke(handler, event)

    cloud.invoke, cloud.secret = invoke_cold, json.dumps(cloud.sim.credentials(request.param))
    cloud.deploy(ONE_TRY + "".join(export(name, "all") for name in NAMES), concurrency=4)
    assert cloud.run("f").status == "succeeded"
    cloud.sim.traffic.reset()
    return cloud


def refuse(sim, is_due):
    numbers = itertools.count()
    sim.faults.intercept = lambda call: Outcome.REFUSE_LOGIN if is_due(next(numbers), call) else None


def trigger_all(cloud):
    cloud.clock.sleep(1)
    for name in NAMES:
        cloud.trigger(name)


def test_one_refusal_of_any_request_costs_neither_a_try_nor_a_pause(lambdas):
    for refused in itertools.count():
        lambdas.sim.traffic.reset()
        refuse(lambdas.sim, lambda number, _, refused=refused: number == refused)
        began = lambdas.clock.now()
        assert lambdas.run("customers").status == "succeeded"
        assert published_ids(lambdas) == sorted(IDS * (refused + 1))
        assert lambdas.clock.now() - began < timedelta(seconds=10)
        if lambdas.sim.traffic.refused_logins == 0:
            break
        assert lambdas.sim.traffic.refused_logins == 1
    assert refused > len(IDS)


def test_refusals_with_good_logins_between_them_each_get_a_try(lambdas):
    refuse(lambdas.sim, lambda number, _: number % 15 == 14)
    trigger_all(lambdas)
    lambdas.settle()
    assert [lambdas.state(name).run.status for name in NAMES] == ["succeeded"] * len(NAMES)
    assert lambdas.sim.traffic.refused_logins >= 5


@pytest.mark.parametrize(("in_flight", "refusals"), [(1, 2), (2, 2), (3, 3), (4, 4)])
def test_revoked_credentials_cost_under_five_refusals(lambdas, in_flight, refusals):
    trigger_all(lambdas)
    waiting = itertools.count(1)

    def start_another_worker(call):
        if next(waiting) < in_flight:
            assert lambdas.deliver()
        else:
            lambdas.sim.faults.refuse_logins = True

    def hang_on_claiming_a_job(call):
        if call.name == "table.put" and '"state":"running"' in call.args[0].body:
            start_another_worker(call)

    lambdas.intercept = hang_on_claiming_a_job
    lambdas.settle()
    assert lambdas.sim.traffic.refused_logins == refusals
    assert pause_in_force(lambdas.runtime)


def test_the_second_try_waits_while_it_could_make_the_fifth_refusal(lambdas):
    trigger_all(lambdas)
    claims = itertools.count(1)

    def hang_on_claiming_a_job(call):
        if call.name == "table.put" and '"state":"running"' in call.args[0].body and (claim := next(claims)) < 4:
            lambdas.sim.faults.refuse_logins = claim == 3
            assert lambdas.deliver()
            if claim == 3:
                ends_at = lambdas.clock.now() + timedelta(seconds=90)
                lambdas.settle(until=lambda: lambdas.clock.now() >= ends_at)
                assert lambdas.sim.traffic.refused_logins == 1

    lambdas.intercept = hang_on_claiming_a_job
    lambdas.settle()
    assert lambdas.sim.traffic.refused_logins == 4


def test_a_slot_that_a_refused_worker_has_just_left_is_not_used(lambdas):
    trigger_all(lambdas)
    lambdas.sim.faults.refuse_logins = True
    lambdas.once(
        lambda call: call == ("table.get", ("deployment", "slots")),
        lambda: lambdas.settle(until=lambda: pause_in_force(lambdas.runtime)),
    )
    lambdas.settle()
    assert lambdas.sim.traffic.refused_logins == 2


def test_a_request_that_is_always_refused_pauses_logins_though_others_pass(lambdas):
    lambdas.deploy(export(extra="limit = 3", mode="limit"))
    refuse(lambdas.sim, lambda _, call: is_page(call))
    assert lambdas.run("customers").status == "failed"
    assert pause_in_force(lambdas.runtime)


def test_a_good_login_by_another_api_is_no_second_try(cloud):
    add_orders(cloud.sim, {1: 1})
    add_search(cloud.sim)
    cloud.secret = json.dumps(cloud.sim.credentials("oauth2") | cloud.sim.credentials("tba"))
    cloud.deploy("".join(export(n, "all") if i % 2 else search_export("soap", name=n) for i, n in enumerate(NAMES)))
    cloud.run("b")
    refuse(cloud.sim, lambda _, call: "NetSuitePort" in call.path)
    trigger_all(cloud)
    cloud.settle()
    assert cloud.sim.traffic.refused_logins == 2


def test_other_exports_go_on_when_the_refused_run_is_cancelled(lambdas):
    refuse(lambdas.sim, lambda number, _: number == 0)
    lambdas.trigger("customers")
    lambdas.deliver()
    cancel_run(lambdas.runtime, lambdas.state("customers").run, "ops")
    began = lambdas.clock.now()
    assert lambdas.run("b").status == "succeeded"
    assert lambdas.clock.now() - began < timedelta(minutes=2)


def test_a_login_stored_with_no_list_of_refusals_gets_its_second_try(lambdas):
    item = lambdas.table.get("deployment", "login")
    body = {name: value for name, value in json.loads(item.body).items() if name != "refusals"}
    lambdas.table.items["deployment", "login"] = replace(item, body=json.dumps(body))
    refuse(lambdas.sim, lambda number, _: number == 0)
    assert lambdas.run("customers").status == "succeeded"
