"""The pages, through the hosted console's handler."""

import csv
import gzip
import io
from datetime import timedelta

import pytest

from nsexport.model.problems import Problem
from nsexport.pipeline.problems import newest_problems, store_problem
from tests.console.orders import ORDERS, drain, refuse_orders
from tests.support.cloud import Fault
from tests.support.webhooks import ORDERS as LISTENER
from tests.support.webhooks import save

OPS, ANN = "ops@example.com", "ann@example.com"
CUSTOMERS = '[exports.customers]\nrecord = "customer"\ncolumns = ["entityid"]\nmode = "delta"\n'
MARKUP = '<img src=x onerror="alert(1)">`<b>`'


def open_records(cloud, name="orders"):
    return sorted(problem.record_id for problem in newest_problems(cloud.runtime, name))


def crawl(visitor):
    pages, left = {}, ["/"]
    while left:
        if (path := left.pop()) not in pages:
            pages[path] = page = visitor.get(path)
            assert page.status == 200, path
            left += [link for link in page.links if link.startswith("/")]
    return pages


def test_a_viewer_sees_health_and_causes_and_nothing_of_a_record(cloud, sim):
    refuse_orders(cloud, ["Private-1", "Private-2"], 'link = "https://erp.example.com/{{tranid}}"\n')
    operator, viewer = cloud.visitor(OPS), cloud.visitor(ANN)
    page = operator.get("/problems")
    operator.submit(operator.submit(page, to="/problems/resolve", scope="selected", key=page.boxes[0]))
    seen, of_operator = crawl(viewer), crawl(operator)
    assert "answered 422" in seen["/problems"].text
    assert [path for path, page in seen.items() if "Private" in page.html or "in-the-url" in page.html] == []
    assert {path.partition("?")[0] for path, page in of_operator.items() if "Private" in page.html} == {
        *("/problems", "/problems/one", "/problems/download", "/problems/settled")
    }
    assert "No open problem matches" in viewer.get("/problems?text=Private").text
    assert "1 problem" in operator.get("/problems?text=private").text


@pytest.mark.parametrize("link", ["javascript:alert({{tranid}})", "//elsewhere.example/{{tranid}}"])
def test_a_records_text_stays_text_in_pages_and_csv_and_a_link_is_only_of_the_web(cloud, link):
    refuse_orders(cloud, [MARKUP], f'link = "{link}"\n')
    store_problem(cloud.runtime, cloud.state("orders").run, Problem(id="f", cause="=1+1", record_id="@SUM(A1)"))
    operator = cloud.visitor(OPS)
    pages = crawl(operator)
    del pages["/problems/download"], pages["/problems/download?name=orders"]
    pages["preview"] = operator.submit(pages["/exports/orders"], "/exports/orders/preview")
    assert MARKUP in pages["preview"].text
    for page in (page for page in pages.values() if "html" in page.headers["Content-Type"]):
        assert "<img src=x" not in page.html
        assert [link for link in page.links if link[0] not in "/?#" or link.startswith("//")] == []
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    packed = operator.ask("GET", "/problems/download", {"Accept-Encoding": "gzip"}).data
    rows = list(csv.DictReader(io.StringIO(gzip.decompress(packed).decode("utf-8-sig"))))
    assert sorted((row["record_id"], row["cause"][:5], row["link"]) for row in rows) == [
        ("'@SUM(A1)", "'=1+1", ""),
        ("1", "The p", ""),
    ]


def test_retrying_asks_first_and_goes_on_record_once_the_target_has_taken_it(cloud):
    refuse_orders(cloud, ["SO1", "SO2", "SO3"])
    operator = cloud.visitor(OPS)
    page = operator.get("/problems?text=SO2")
    asked = operator.submit(page, scope="all")
    assert "Retry 1 problem?" in asked.text
    drain(cloud)
    assert cloud.target.records() == []
    assert "Trying 1 problem again" in operator.submit(asked).text
    assert "Nothing has been settled" in operator.get("/problems/settled").text
    drain(cloud)
    assert (cloud.target.records(), open_records(cloud)) == ([2], ["1", "3"])
    assert f"salesorder 2 (opens a new tab) Retried {OPS}" in operator.get("/problems/settled").text
    cloud.clock.advance(timedelta(days=30))
    assert "Nothing has been settled" in cloud.visitor(OPS).get("/problems/settled").text


def test_resolving_all_leaves_what_came_after_the_list_was_shown(cloud):
    refuse_orders(cloud, ["SO1", "SO2"])
    operator = cloud.visitor(OPS)
    asked = operator.submit(operator.get("/problems"), to="/problems/resolve", scope="all")
    store_problem(cloud.runtime, cloud.state("orders").run, Problem(id="later", cause="Late.", record_id="9"))
    assert "Resolved 2 problems." in operator.submit(asked).text
    assert open_records(cloud) == ["9"]
    assert "no longer open, so nothing was changed" in operator.submit(asked).text


def test_events_that_came_after_the_question_are_not_discarded_by_its_answer(cloud, sim):
    def order(id):
        sim.data.insert("transaction", id=id, recordtype="salesorder")
        cloud.run("orders")
        while cloud.deliver():
            pass

    cloud.deploy(ORDERS + cloud.target.setting)
    cloud.target.answer = lambda event: (429, "", {"Retry-After": "3600"})
    order(1)
    operator = cloud.visitor(OPS)
    asked = operator.submit(operator.get("/problems"), to="/problems/resolve", scope="all")
    assert "orders: 1 unposted event" in asked.text
    order(2)
    asked = operator.submit(asked)
    assert "orders: 2 unposted events" in asked.text
    assert "No open problems" in operator.submit(asked).text


def test_many_problems_page_and_are_resolved_in_turns_that_fit_the_gateway(cloud):
    refuse_orders(cloud, ["SO1"])
    for number in range(129):
        problem = Problem(id=f"p{number}", cause=f"It has {number} characters.", record_id=str(number))
        store_problem(cloud.runtime, cloud.state("orders").run, problem)
    operator = cloud.visitor(OPS)
    [group] = [link for link in operator.get("/problems").links if "cause=" in link]
    pages = [operator.get(f"/problems{group}&page={number}") for number in (1, 2, 3)]
    assert ([len(page.boxes) for page in pages], len({box for page in pages for box in page.boxes})) == (
        [50, 50, 29],
        129,
    )
    cloud.intercept = lambda call: cloud.clock.sleep(0.3) if call.name == "table.put" else None
    page, turns = operator.submit(operator.submit(pages[0], to="/problems/resolve", scope="all")), 1
    while "so far" in page.text:
        page, turns = operator.submit(page), turns + 1
    assert ("Resolved 129 problems." in page.text, turns, open_records(cloud)) == (True, 3, ["1"])


def test_a_failed_run_is_retried_and_a_rejected_record_is_read_again(cloud, sim):
    cloud.deploy(CUSTOMERS + 'column_types = { entityid = "integer" }\nmax_rejected = 1\nauto_retry = false\n')
    sim.data.insert_many("customer", [{"id": id, "entityid": text} for id, text in enumerate(["1", "2", "x"], 1)])
    sim.faults.barred_tables = {"customer"}
    cloud.run("customers")
    sim.faults.barred_tables = set()
    operator = cloud.visitor(OPS)
    for expected in ("customers: 1 failed run", "customers: 1 rejected record"):
        assert "1 thing needs attention" in operator.get("/").text
        page = operator.get("/problems")
        assert expected in page.text
        operator.submit(operator.submit(page, scope="all"))
        cloud.settle()
        sim.data.update("customer", 3, entityid="3")
    drain(cloud)
    assert sorted(row["entityid"] for row in cloud.rows("customers")) == [1, 2, 3]
    assert "All is well" in operator.get("/").text
    assert [word in operator.get("/problems/settled").text for word in ("Restarted", "Retried")] == [True, True]


def test_a_sync_is_run_paused_and_resumed_and_a_run_cancelled(cloud, sim):
    cloud.deploy('[syncs.books]\ntables = ["customer", "vendor"]\n' + LISTENER)
    sim.data.insert("customer", id=1)
    operator = cloud.visitor(OPS)
    assert "Started 2 tables." in operator.submit(operator.get("/exports/books"), "/exports/books/run").text
    asked = operator.submit(operator.get("/exports/vendor"), "/exports/vendor/cancel")
    assert cloud.state("vendor").run.is_active
    operator.submit(asked)
    cloud.post("one", save())
    drain(cloud)
    assert [cloud.state(name).run.status for name in ("customer", "vendor")] == ["succeeded", "cancelled"]
    assert "customer has 1 row" in crawl(operator)["/exports/customer"].text
    paused = operator.submit(operator.get("/exports/books"), "/exports/books/pause")
    assert "2 paused" in operator.get("/").text
    refused = operator.submit(paused, to="/exports/customer/run")
    assert (refused.status, "has been paused since" in refused.text) == (409, True)
    operator.submit(paused, "/exports/books/resume")
    assert cloud.state("customer").paused_at is None


def test_a_replay_takes_its_period_in_the_viewers_zone_and_says_how_many(cloud):
    refuse_orders(cloud, ["SO1", "SO2"])
    operator = cloud.visitor(OPS)
    token = operator.get("/").forms[0].fields

    def replay(zone):
        period = [("from", "2026-03-02T04:59"), ("to", "2026-03-02T05:30")]
        return operator.post("/exports/orders/replay", [*token, *period, ("zone", zone)])

    assert "No stored event" in replay("UTC").text
    asked = replay("America/New_York")
    assert "2 events will be sent again, to its URL." in asked.text
    assert "Queued 2 events to be posted again." in operator.submit(asked).text
    drain(cloud)
    assert (cloud.target.records(), open_records(cloud)) == ([1, 2], [])


def test_a_failed_call_gives_a_page_that_says_so(cloud):
    operator = cloud.visitor(OPS)
    assert "Nothing is set up yet" in operator.get("/").text
    cloud.once(lambda call: call.name == "table.query", Fault.FAIL)
    page = operator.get("/")
    assert (page.status, "That failed" in page.text) == (500, True)


def test_the_overviews_table_calls_do_not_grow_with_the_exports(cloud, sim):
    def calls_for(count):
        cloud.deploy("".join(CUSTOMERS.replace("customers", f"e{number}") for number in range(count)))
        for name in cloud.config.exports:
            cloud.run(name)
        drain(cloud, 1)
        calls = []
        cloud.intercept = calls.append
        assert "All is well" in operator.get("/").text
        cloud.intercept = lambda call: None
        return len(calls)

    sim.data.insert("customer", id=1)
    operator = cloud.visitor(OPS)
    assert calls_for(1) == calls_for(4)


def test_a_problem_that_comes_as_the_sweep_finds_none_is_not_hidden(cloud, sim):
    def store_at_the_last_write(call):
        if call.name == "table.put" and '"has_no_problem":true' in call.args[0].body:
            cloud.intercept = lambda call: None
            store_problem(cloud.runtime, cloud.state("customers").run, Problem(id="late", kind="event", cause="Late."))

    cloud.deploy(CUSTOMERS)
    sim.data.insert("customer", id=1)
    cloud.run("customers")
    cloud.intercept = store_at_the_last_write
    drain(cloud, 1)
    assert "1 open problem" in cloud.visitor(ANN).get("/").text
