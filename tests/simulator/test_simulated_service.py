import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
import requests

from nsexport.simulator import Outcome, Simulator

PING = "SELECT dummy FROM DUAL"


def ask_for_token(caller, kid=None, lifetime=300, **claims):
    keys, url, now = caller.sim.credentials("oauth2"), f"{caller.rest}/auth/oauth2/v1/token", int(time.time())
    usual = {"iss": keys["client_id"], "aud": url, "iat": now, "exp": now + lifetime, "scope": ["rest_webservices"]}
    form = {
        "grant_type": "client_credentials",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": jwt.encode(
            usual | claims, keys["private_key"], "ES256", {"kid": kid or keys["certificate_id"]}
        ),
    }
    return requests.post(url, data=form, timeout=30)


@pytest.mark.parametrize(
    "flaw",
    [
        {"client_secret": "x"},
        {"realm": "7654321"},
        {"timestamp": "1"},
        {"nonce": "a"},
        {"signature_method": "HMAC-SHA1"},
    ],
)
def test_a_flawed_signature_is_refused(sim, caller, flaw):
    assert caller.post(PING, **flaw).status_code == 401
    assert sim.traffic.refused_logins == 1


def test_a_nonce_works_once(caller):
    same = {"nonce": "abcdefgh", "timestamp": str(int(time.time()))}
    assert [caller.post(PING, **same).status_code for _ in range(2)] == [200, 401]


def test_five_refused_logins_lock_the_user_for_half_an_hour(sim, caller):
    for _ in range(5):
        caller.post(PING, client_secret="wrong")
    assert caller.post(PING).status_code == 401
    later = int(time.time()) + 1801
    sim.wall_clock = lambda: later
    assert caller.post(PING, timestamp=str(later)).status_code == 200


@pytest.mark.parametrize(
    ("flaw", "error"),
    [
        ({"kid": "other"}, "invalid_client"),
        ({"iss": "other"}, "invalid_client"),
        ({"aud": "other"}, "invalid_grant"),
        ({"lifetime": 3600}, "invalid_grant"),
        ({"lifetime": -1}, "invalid_grant"),
        ({"scope": "everything"}, "invalid_scope"),
    ],
)
def test_a_flawed_assertion_gets_no_token(caller, flaw, error):
    assert ask_for_token(caller, **flaw).json() == {"error": error}


@pytest.mark.parametrize("end", [Simulator.revoke_tokens, lambda sim: setattr(sim, "wall_clock", lambda: 2e10)])
def test_a_token_works_until_revoked_or_expired(sim, caller, end):
    bearer = {"Authorization": f"Bearer {ask_for_token(caller).json()['access_token']}"}
    assert caller.send("GET", "/system/v1/serverTime", bearer).json() == {"serverTime": "2026-03-02T03:00:00.000Z"}
    end(sim)
    assert "invalid_token" in caller.send("GET", "/system/v1/serverTime", bearer).headers["WWW-Authenticate"]


def test_suiteql_needs_the_prefer_header(caller):
    assert "INVALID_HEADER" in caller.send("POST", "/query/v1/suiteql", body={"q": PING}).text


def test_a_request_over_the_limit_is_throttled(sim, caller):
    arrived, release = threading.Event(), threading.Event()

    def hold(call):
        arrived.set()
        release.wait()

    sim.faults.foreign_slots, sim.faults.intercept = 4, hold
    with ThreadPoolExecutor() as pool:
        pool.submit(caller.post, PING)
        arrived.wait()
        caller.post(PING)
        release.set()
    assert [(entry.status, entry.rows) for entry in sim.traffic.requests] == [(200, 1), (429, 0)]
    assert sim.traffic.peak_in_flight == 2


@pytest.mark.parametrize(
    ("outage", "error"),
    [
        (Outcome.THROTTLE, requests.HTTPError),
        (Outcome.SERVER_ERROR, requests.HTTPError),
        (Outcome.BAD_GATEWAY, requests.HTTPError),
        (Outcome.MAINTENANCE, requests.JSONDecodeError),
        (Outcome.CUT_OFF, requests.exceptions.ChunkedEncodingError),
        (Outcome.RESET, requests.ConnectionError),
    ],
)
def test_an_outage_reaches_the_token_route_too(sim, caller, outage, error):
    def log_in():
        reply = ask_for_token(caller)
        reply.raise_for_status()
        return reply.json()

    sim.faults.outage = outage
    with pytest.raises(error):
        log_in()


@pytest.mark.parametrize(
    ("outcome", "ids"), [(Outcome.SHORT_PAGE, ["3"]), (Outcome.EMPTY_PAGE, []), (Outcome.IGNORE_CURSOR, ["1", "2"])]
)
def test_an_intercepted_page_lies(sim, caller, outcome, ids):
    sim.data.insert_many("customer", [{}] * 5)
    sim.faults.intercept = lambda call: outcome if "id > 2" in call.query else None
    caller.post("SELECT id FROM customer ORDER BY id", "?limit=2")
    assert caller.column("SELECT id FROM customer WHERE id > 2 ORDER BY id", "?limit=2") == ids


def test_schemas_go_by_record_name_and_follow_custom_fields(sim, caller):
    sim.data.add_custom_field("transaction", "custbody_due", "Date")
    sim.data.add_column("transaction", "unlisted", "text")
    properties = caller.schema("salesOrder").json()["properties"]
    assert properties["custbody_due"].items() >= {"format": "date", "x-ns-custom-field": True}.items()
    assert (properties["lastModifiedDate"]["format"], properties["entity"]["type"]) == ("date-time", "object")
    assert "unlisted" not in properties
    assert caller.column("SELECT scriptid FROM customfield") == ["CUSTBODY_DUE"]
    assert caller.schema("transaction").status_code == 404
    sim.data.drop_custom_field("transaction", "custbody_due")
    assert "custbody_due" not in caller.schema("salesorder").json()["properties"]
    assert caller.rows("SELECT scriptid FROM customfield") == []


def test_a_foreign_account_demands_its_language_and_translates_errors(sim, caller):
    sim.faults.language = "pt"
    [error] = caller.schema("customer").json()["o:errorDetails"]
    assert error["o:errorHeader"] == "Accept-Language"
    assert error["detail"].endswith("'pt'.")
    assert caller.schema("customer", **{"Accept-Language": "pt"}).status_code == 200
    assert "Identificador desconhecido 'foo'" in caller.post("SELECT foo FROM customer").text


def test_a_seed_gives_the_same_account_every_time(sim):
    twin = Simulator(now=sim.clock.now())
    for each in (sim, twin):
        each.data.seed(customers=20, transactions=30)
    customers = sim.data.rows("customer")
    assert customers == twin.data.rows("customer")
    assert (len(customers), len(sim.data.rows("transaction")), customers[0]["id"]) == (20, 30, -3)
    assert all(row["datecreated"] <= row["lastmodifieddate"] < sim.clock.now() for row in customers)
