"""The console's largest pages, on the virtual stack's table, which counts calls as DynamoDB would page them."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import patch

from flask.testing import FlaskClient

from benchmarks.account import account_of, export_of, narrow_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.virtual.stack import Stack, deployed
from nsexport.console.app import create_app
from nsexport.console.site import Site
from nsexport.console.token_door import TokenDoor
from nsexport.model.problems import Problem
from nsexport.pipeline.problems import store_problem

_MOST_CALLS = 20


def console(sizes: Sizes) -> Iterator[Figure]:
    simulator = account_of(5, narrow_customer, now=datetime(2026, 3, 2, 10, tzinfo=UTC))
    for count in (sizes.of(20), sizes.of(200)):
        names = [f"e{number}" for number in range(count)]
        tables = "".join(export_of(narrow_customer).replace("exports.customers", f"exports.{name}") for name in names)
        with deployed(simulator, tables) as stack:
            for name in names:
                stack.run(name, 5)
            # The sweep that follows a run notes that its export has no problem.
            stack.timeline.sleep(180)
            browser = _signed_in(stack)
            calls, result = _look(stack, browser, "/", "All is well")
            figures = [Figure(f"The overview of {count} exports", result, f"{_MOST_CALLS} calls", calls <= _MOST_CALLS)]
            if count == sizes.of(200):
                figures += _problems(stack, browser, sizes.of(10_000))
        # Until here the stack's log takes whatever is printed.
        yield from figures


def _problems(stack: Stack, browser: FlaskClient, count: int) -> Iterator[Figure]:
    runtime, run = replace(stack.runtime(), table=stack.table.stored), stack.latest_run("e0")
    for number in range(count):
        link = f"https://1234567.app.netsuite.com/app/common/entity/custjob.nl?id={number}"
        cause = f"The value of 'entityid' has {number} characters. Shorten it in NetSuite."
        store_problem(runtime, run, Problem(id=f"{number:024}", cause=cause, record_id=str(number), link=link))
    yield Figure(f"The list of {count:,} problems", _look(stack, browser, "/problems", f"{count:,} problems")[1])
    cause = browser.get("/problems").text.partition("?cause=")[2].partition('"')[0]
    last = (count - 1) // 50 + 1
    yield Figure("Their last page of 50", _look(stack, browser, f"/problems?cause={cause}&page={last}", "Details")[1])


def _signed_in(stack: Stack) -> FlaskClient:
    door = TokenDoor("benchmark")
    door.host = "localhost"
    browser = create_app(Site(stack.config, "stack", stack.runtime), door).test_client()
    # The first page compiles the templates.
    browser.get(door.address, follow_redirects=True)
    return browser


def _look(stack: Stack, browser: FlaskClient, path: str, expected: str) -> tuple[int, str]:
    calls: list[str] = []
    # No virtual time passes, so no sweep's calls are counted with the page's.
    with patch.object(stack.meter, "bill", lambda call, *_: calls.append(call)):
        began = time.process_time()
        page = browser.get(path).text
        seconds = time.process_time() - began
    if expected not in page:
        raise SystemExit(f"The page {path} does not say {expected!r}.")
    return len(calls), f"{len(calls)} table calls, {seconds:.2f} s of processor, {len(page) // 1000} KB"
