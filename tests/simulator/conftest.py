from datetime import UTC, datetime

import pytest
import requests
from oauthlib import oauth1

from nsexport.simulator import Simulator


class Caller:
    """Signs with oauthlib, which shares nothing with the simulator's own check."""

    def __init__(self, sim, base_url):
        self.sim = sim
        self.host = base_url
        self.rest = f"{base_url}/services/rest"

    def send(self, method, path, headers=None, body=None, root=None, **signing):
        keys = self.sim.credentials("tba")
        settings = {
            "client_secret": keys["consumer_secret"],
            "resource_owner_key": keys["token_id"],
            "resource_owner_secret": keys["token_secret"],
            "signature_method": "HMAC-SHA256",
            "realm": "1234567",
        }
        client = oauth1.Client(keys["consumer_key"], **settings | signing)
        url, signed, _ = client.sign((root or self.rest) + path, method)
        return requests.request(method, url, headers=signed | (headers or {}), json=body, timeout=30)

    def post(self, query, paging="", **signing):
        return self.send("POST", f"/query/v1/suiteql{paging}", {"Prefer": "transient"}, {"q": query}, **signing)

    def rows(self, query, paging=""):
        reply = self.post(query, paging)
        assert reply.status_code == 200, reply.text
        return [{key: value for key, value in item.items() if key != "links"} for item in reply.json()["items"]]

    def column(self, query, paging=""):
        return [next(iter(row.values()), None) for row in self.rows(query, paging)]

    def schema(self, record_type, **headers):
        headers["Accept"] = "application/schema+json"
        return self.send("GET", f"/record/v1/metadata-catalog/{record_type}", headers)


@pytest.fixture
def sim(request):
    return Simulator(now=datetime(2026, 3, 2, 3, 0, tzinfo=UTC), **getattr(request, "param", {}))


@pytest.fixture
def caller(sim):
    with sim.serve() as base_url:
        yield Caller(sim, base_url)
