"""The hosted console's door, against a real OpenID provider."""

import time
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from nsexport.handlers import console
from tests.console.orders import ORDERS, refuse_orders

OPEN_TO_ALL = {"static", "door.sign_in", "door.signed_in", "door.sign_out"}


def routes():
    rules = [rule for rule in console.lambda_app().url_map.iter_rules() if rule.endpoint not in OPEN_TO_ALL]
    paths = [(rule.methods, rule.rule.replace("<name>", "orders").replace("<run_id>", "1")) for rule in rules]
    assert len(paths) >= 15
    return [("POST" if "POST" in methods else "GET", path) for methods, path in paths]


def token_of(page):
    return [field for form in page.forms for field in form.fields if field[0] == "csrf_token"][:1]


def assert_is_kept_out(cloud, visitor, fields=()):
    before = dict(cloud.table.items)
    for method, path in routes():
        reply = visitor.ask(method, path, data=dict(fields))
        assert (reply.status_code, reply.location) == ((302, "/sign-in") if method == "GET" else (401, None)), path
        assert "1234567" not in reply.text
    assert cloud.table.items == before


@pytest.mark.parametrize(
    ("email", "is_verified"),
    [
        ("ann@elsewhere.com", True),
        ("ops@example.com.elsewhere.com", True),
        ("ann@notexample.com", True),
        ("ann@elsewhere.com@example.com", True),
        ("ops@example.com", False),
        ("ops@example.com", "false"),
        ("ops@example.com", None),
    ],
)
def test_a_stranger_and_an_unverified_address_are_refused_on_every_route(cloud, email, is_verified):
    cloud.deploy(ORDERS + cloud.target.setting)
    visitor = cloud.visitor()
    assert visitor.sign_in(email, is_verified).status == 403
    assert_is_kept_out(cloud, visitor)


def test_a_sign_in_ends_after_eight_hours_on_every_route(cloud):
    cloud.deploy(ORDERS + cloud.target.setting)
    operator = cloud.visitor("ops@example.com")
    cloud.clock.advance(timedelta(hours=7, minutes=59))
    page = operator.get("/exports/orders")
    assert page.status == 200
    cloud.clock.advance(timedelta(minutes=1))
    assert_is_kept_out(cloud, operator, token_of(page))


def test_an_expired_id_token_signs_nobody_in(cloud):
    visitor = cloud.visitor()
    back = visitor.visit_provider("ops@example.com")
    # The claims are checked a day later, by the clock that their library reads.
    with patch("joserfc._rfc7519.claims.time", SimpleNamespace(time=lambda: time.time() + 86_400)):
        page = visitor.get(back)
    assert (page.status, "InvalidIDTokenError" in page.text) == (401, True)
    assert_is_kept_out(cloud, visitor)


def test_another_browsers_sign_in_cannot_be_finished(cloud):
    back, other = cloud.visitor().visit_provider("ops@example.com"), cloud.visitor()
    assert other.get(back).status == 401
    assert_is_kept_out(cloud, other)


def test_a_viewer_may_post_nowhere_and_an_operator_only_with_the_token(cloud):
    refuse_orders(cloud, ["SO1"])
    viewer, operator = cloud.visitor("ann@example.com"), cloud.visitor("OPS@example.com")
    token, before = token_of(viewer.get("/")), dict(cloud.table.items)
    assert token
    for path in [path for method, path in routes() if method == "POST"]:
        assert viewer.post(path, [*token, ("scope", "all")]).status == 403, path
        assert operator.post(path, [*token, ("scope", "all")]).status == 400, path
    assert cloud.table.items == before


def test_a_role_that_is_taken_away_ends_with_the_deploy_and_signing_out_ends_it_too(cloud):
    operator = cloud.visitor("ops@example.com")
    cloud.deploy("", viewers="ann@example.com", operators="bob@example.com")
    assert "neither a viewer nor an operator" in operator.get("/").text
    assert {operator.ask(method, path).status_code for method, path in routes()} == {403}
    viewer = cloud.visitor("ann@example.com")
    assert "Signed out" in viewer.submit(viewer.get("/"), "/sign-out").text
    assert_is_kept_out(cloud, viewer)


def test_an_alerts_link_leads_to_its_page_by_way_of_the_sign_in(cloud):
    cloud.console_url = "https://console.example.com"
    refuse_orders(cloud, ["SO1"])
    [(_, body)] = cloud.topic.messages
    link, visitor = body.partition(f"Page: {cloud.console_url}")[2].split()[0], cloud.visitor()
    assert visitor.ask("GET", link).location == "/sign-in"
    assert "orders: 1 undelivered event" in visitor.sign_in("ann@example.com").text


def test_a_missing_client_secret_and_an_absent_provider_are_each_named(cloud):
    cloud.loader_secrets["NsexportConsoleClientSecret"] = "{}"
    assert "NsexportConsoleSecret" in cloud.visitor().get("/").text
    cloud.loader_secrets["NsexportConsoleClientSecret"], cloud.issuer = "set", f"{cloud.issuer}/nothing"
    cloud.deploy("")
    assert "have issuer checked" in cloud.visitor().get("/").text
