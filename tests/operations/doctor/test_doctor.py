import json
import re
import time
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from nsexport.simulator import Outcome, refusals
from tests.support.searches import add_search, search_export

CUSTOMERS = '[exports.customers]\nrecord = "customer"\nmode = "delta"\n'
LINES = '[exports.lines]\nrecord = "transactionline"\nmode = "delta"\n'
ORDERS = '[exports.sales]\nrecord = "salesorder"\nmode = "delta"\n'
ONLY_DELETED = 'on = "deleted"\n'
QUERY = '[exports.joined]\nquery = "SELECT t.id, c.email FROM transaction t JOIN customer c ON c.id = t.entity"\n'
ONCE = '[exports.once]\nrecord = "customer"\nmode = "once"\nexported_field = "custentity_sent"\n'
RESTLET, SOAP = search_export("restlet", "page_size = 5"), search_export("soap", "page_size = 5", "by_soap")
LISTENER = '[listeners.saves]\nrecord = "salesorder"\ncontexts = ["userinterface"]\non = ["create"]\n'
EVERYTHING = CUSTOMERS + LINES + QUERY + ONCE + RESTLET + SOAP + LISTENER
OTHER_KEY = (
    ec.generate_private_key(ec.SECP256R1())
    .private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    .decode()
)


def examine(project, *statuses):
    """The exit status, and the causes of the checks with those statuses."""
    result = project.cli("doctor", "--json")
    checks = json.loads(result.stdout)["checks"]
    assert all(check["remedy"] for check in checks if check["cause"])
    return result.exit_code, [check["cause"] for check in checks if check["status"] in statuses]


def faults(**values):
    return lambda sim: [setattr(sim.faults, name, value) for name, value in values.items()]


def unsorted(sim):
    add_search(sim, sorted_by="tranid")


def forbidden(sim):
    def refuse(call):
        if call.action:
            raise refusals.forbidden()

    sim.faults.intercept = refuse


def stuck_message(sim):
    created = sim.clock.now() - timedelta(hours=2)
    sim.data.insert("customrecord_nsexport_outbox", created=created, custrecord_nsexport_answer="401")


def logged_as(name):
    return lambda sim: sim.data.insert("deletedrecord", recordid=77, type=name, deleteddate=sim.clock.now())


BROKEN = [
    ("rest_refused", CUSTOMERS + QUERY + LISTENER, faults(refuse_rest=True)),
    ("unavailable", EVERYTHING, faults(outage=Outcome.MAINTENANCE)),
    ("throttled", EVERYTHING, faults(foreign_slots=5)),
    ("table_refused", CUSTOMERS, faults(barred_tables={"customer"})),
    ("table_refused", LINES, faults(barred_tables={"transaction"})),
    ("table_refused", QUERY, faults(barred_tables={"customer"})),
    ("table_empty", CUSTOMERS, faults(hidden_tables={"customer"})),
    ("table_empty", QUERY, faults(hidden_tables={"customer"})),
    ("table_empty", ORDERS.replace("salesorder", "invoice"), faults()),
    ("deletions_refused", CUSTOMERS, faults(barred_tables={"deletedrecord"})),
    ("deletions_refused", LINES, faults(barred_tables={"deletedrecord"})),
    ("deletion_names_differ", ORDERS + ONLY_DELETED, logged_as("SalesOrd")),
    ("deletion_names_differ", ORDERS + ONLY_DELETED, logged_as("SALES_ORDER")),
    ("stamps_differ", CUSTOMERS + ONCE, faults(record_api_shift=timedelta(hours=8))),
    ("column_name", CUSTOMERS + 'rename = { entityid = "id" }', faults()),
    ("column_missing", CUSTOMERS + 'columns = ["email", "emial"]', faults()),
    ("column_missing", CUSTOMERS + 'date_field = "changed"', faults()),
    ("query_refused", CUSTOMERS + 'where = "emial IS NULL"', faults()),
    ("other", QUERY.replace("c.email", "c.startdate") + 'mode = "delta"\ndate_field = "startdate"', faults()),
    ("other", ONCE + "max_records = 1", lambda sim: sim.data.insert("customer")),
    ("checkbox_missing", ONCE.replace("_sent", "_snet"), faults()),
    ("not_a_checkbox", ONCE.replace("_sent", "_note"), faults()),
    ("restlet_missing", CUSTOMERS + RESTLET + SOAP, faults(restlet_missing=True)),
    ("restlet_refused", RESTLET, forbidden),
    ("soap_refused", SOAP, forbidden),
    ("restlet_version", RESTLET, faults(restlet_version=2)),
    ("outbox_stuck", LISTENER, stuck_message),
    ("outbox_missing", LISTENER, faults(barred_tables={"customrecord_nsexport_outbox"})),
    ("bad_settings", '[exports.x]\nrecord = "accounttype"\nmode = "delta"\nstart_date = 2026-01-01', faults()),
    *(
        case
        for search in (RESTLET, SOAP)
        for case in (
            ("search_unsorted", search, unsorted),
            ("search_missing", search, lambda sim: sim.searches.remove("customsearch_orders")),
            ("search_refused", search, faults(barred_tables={"transaction"})),
            ("search_empty", search, faults(hidden_tables={"transaction"})),
        )
    ),
]
DOUBTFUL = [
    ("bare_status", ORDERS + "where = \"status = 'B'\"", faults()),
    ("bare_status", "[exports.q]\nquery = \"SELECT t.id FROM transaction t WHERE t.status IN ('B')\"", faults()),
    ("deletions_empty", CUSTOMERS, faults(hidden_tables={"deletedrecord"})),
    ("deletion_names_unconfirmed", CUSTOMERS.replace('"customer"', '"subsidiary"') + ONLY_DELETED, faults()),
    (
        "untyped_columns",
        CUSTOMERS + 'columns = ["secret"]',
        lambda sim: sim.data.add_column("customer", "secret", "integer"),
    ),
    ("key_unusable", QUERY + 'key = "email"', faults()),
    ("metadata_refused", CUSTOMERS, faults(refuse_metadata=True)),
    ("subsidiaries_hidden", CUSTOMERS, faults(hidden_subsidiaries={1})),
    ("search_unsorted", search_export("restlet"), unsorted),
    ("search_unsorted", search_export("soap"), unsorted),
    ("clock_skew", CUSTOMERS, lambda sim: setattr(sim, "wall_clock", lambda: time.time() + 200)),
]


def test_a_healthy_account_passes_every_check_and_is_not_written_to(project, sim):
    project.configure(EVERYTHING + ORDERS + "where = \"BUILTIN.CF(status) = 'SalesOrd:B'\"")
    checks = project.report("doctor")["checks"]
    assert {check["status"] for check in checks} == {"ok"}
    assert {check["check"] for check in checks} == {
        *("credentials", "login", "restlet", "soap", "clock", "subsidiaries", "custom fields"),
        *("tables", "columns", "deletions", "stamps", "checkbox", "search", "outbox"),
    }
    assert "PATCH" not in {request.method for request in sim.traffic.requests}


@pytest.mark.parametrize(("cause", "tables", "spoil"), BROKEN, ids=[case[0] for case in BROKEN])
def test_a_broken_set_up_is_told_its_cause_and_no_other(project, sim, cause, tables, spoil):
    project.configure(tables)
    spoil(sim)
    assert examine(project, "failed", "warning") == (1, [cause])


@pytest.mark.parametrize(("cause", "tables", "spoil"), DOUBTFUL, ids=[case[0] for case in DOUBTFUL])
def test_a_doubt_is_a_warning_and_no_failure(project, sim, cause, tables, spoil):
    project.configure(tables)
    spoil(sim)
    assert examine(project, "failed", "warning") == (0, [cause])


@pytest.mark.parametrize(
    ("cause", "method", "changes", "spoil"),
    [
        ("wrong_account", "tba", {}, faults()),
        ("login_refused", "tba", {"token_secret": "wrong"}, faults()),
        ("bad_certificate", "oauth2", {"private_key": OTHER_KEY}, faults()),
        ("bad_certificate", "oauth2", {"certificate_id": "wrong"}, faults()),
        ("missing_scope", "oauth2", {}, faults(refuse_restlet_scope=True)),
        ("clock_skew", "tba", {}, lambda sim: setattr(sim, "wall_clock", lambda: time.time() + 900)),
        ("clock_skew", "oauth2", {}, lambda sim: setattr(sim, "wall_clock", lambda: time.time() - 900)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_refused_login_is_explained_and_never_repeated(project, sim, monkeypatch, cause, method, changes, spoil):
    project.configure(CUSTOMERS + RESTLET + SOAP, account="7654321" if cause == "wrong_account" else "1234567")
    monkeypatch.setenv("NSEXPORT_CREDENTIALS", json.dumps(sim.credentials(method) | changes))
    spoil(sim)
    assert examine(project, "failed", "warning") == (1, [cause])
    assert examine(project, "failed", "warning") == (1, ["logins_paused"])
    assert sim.traffic.refused_logins == 1


@pytest.mark.parametrize(("cause", "method"), [("no_credentials", None), ("soap_needs_token", "oauth2")])
def test_credentials_that_cannot_serve_are_named(project, sim, monkeypatch, cause, method):
    project.configure(CUSTOMERS + SOAP)
    monkeypatch.setenv("NSEXPORT_CREDENTIALS", json.dumps(sim.credentials(method)) if method else "")
    assert examine(project, "failed", "warning") == (1, [cause])


@pytest.mark.parametrize("tables", [CUSTOMERS, CUSTOMERS + 'columns = ["phone", "email"]', QUERY])
def test_the_one_column_that_draws_a_500_is_named(project, sim, tables):
    project.configure(tables)
    sim.faults.poisoned_columns = {"customer.email"}
    checks = json.loads(project.cli("doctor", "--json").stdout)["checks"]
    assert [(check["cause"], check["summary"]) for check in checks if check["cause"]] == [
        ("column_poisoned", "NetSuite answers 500 to a query that reads customer.email.")
    ]


def shape_of(query):
    """The query without its values, and without the bounds of a range of keys."""
    query = re.sub(r" (AND|WHERE) \w+\.\w+ (>|<=) -?\d+", "", query)
    return re.sub(r"'[^']*'|-?\b\d+\b", "?", re.sub(r"IN \([-\d, ]+\)", "IN (?)", query))


@pytest.mark.parametrize("tables", [ORDERS + 'where = "tranid IS NOT NULL"', LINES], ids=["orders", "lines"])
def test_a_query_that_would_fail_a_run_or_its_next_poll_fails_the_check(project, sim, tables):
    project.configure(tables + "\nmax_tries = 1")
    name = re.search(r"exports\.(\w+)", tables)[1]
    assert examine(project, "failed") == (0, [])
    rehearsed = {shape_of(request.query) for request in sim.traffic.requests if request.query}

    def refuse_the_unrehearsed(call):
        if call.query and shape_of(call.query) not in rehearsed:
            raise refusals.unsupported(call.query)

    sim.faults.intercept = refuse_the_unrehearsed
    assert project.run(name)["rows"] >= 8
    sim.data.update("transaction", 1)
    sim.data.delete("transaction", 2)
    assert project.run(name)["rows"] >= 1


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("fiscalcalendar", [{"id": n, "name": f"Calendar {n}"} for n in (1, 2, 3)]),
        ("accountingbooksubsidiaries", [{"accountingbook": 1, "subsidiary": n} for n in (1, 2)]),
    ],
    ids=["with a key", "without"],
)
def test_a_delta_that_is_read_whole_has_its_queries_rehearsed(project, sim, table, rows):
    project.configure(f'[exports.whole]\nrecord = "{table}"\nmode = "delta"\nmax_tries = 1')
    sim.data.insert_many(table, rows[:-1])
    assert examine(project, "failed", "warning") == (0, ["doubtful_settings"])
    rehearsed = {shape_of(request.query) for request in sim.traffic.requests if request.query}
    project.run("whole")
    sim.data.insert_many(table, rows[-1:])
    assert project.run("whole")["rows"] == 1
    assert {shape_of(request.query) for request in sim.traffic.requests if request.query} <= rehearsed


@pytest.mark.parametrize("part", ["deletedrecord.context", "linelastmodifieddate >="])
def test_a_refusal_that_only_a_later_poll_would_meet_fails_the_check(project, sim, part):
    def refuse(call):
        if part in (call.query or ""):
            raise refusals.unsupported("no")

    project.configure(LINES)
    sim.faults.intercept = refuse
    assert examine(project, "failed") == (1, ["query_refused"])


def test_the_json_holds_nothing_that_netsuite_said_and_the_terminal_does(project, sim):
    project.configure(QUERY + '[exports.bad]\nrecord = "customer"\nwhere = "privateword = 1"')
    printed, document = project.cli("doctor").stdout, project.cli("doctor", "--json").stdout
    assert "Overseas" in printed
    assert "privateword" in printed
    for private in ("Overseas", "privateword", "Birch", "ann@example.com", "1234567", *sim.credentials("tba").values()):
        assert private not in document
