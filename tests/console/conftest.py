import json
import os
import subprocess
from base64 import b64decode
from collections import namedtuple
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from werkzeug import Client, Request, Response
from werkzeug.datastructures import MultiDict

from nsexport.handlers import console
from tests.support.cloud import Cloud
from tests.support.target import SECRET, serving_target

HOST = "console.example.com"
Form = namedtuple("Form", ["action", "fields"])


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.headers = response.status_code, response.text, response.headers
        self.path, self.links, self.forms, self.boxes, self._words = response.request.path, [], [], [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        if tag == "a":
            self.links.append(named["href"])
        elif tag == "form":
            self.forms.append(Form(named.get("action", self.path), []))
        elif named.get("type") == "hidden":
            self.forms[-1].fields.append((named["name"], named["value"]))
        elif named.get("type") == "checkbox":
            self.boxes.append(named["value"])

    def handle_data(self, data):
        self._words.append(data)


class Visitor:
    """A browser without scripts. Each of its requests is an invocation of the console's Lambda, under its role."""

    def __init__(self, cloud):
        self.cloud, self.client = cloud, Client(Request.application(self._gateway))

    def _gateway(self, request):
        event = {
            "version": "2.0",
            "rawPath": request.path,
            "rawQueryString": request.query_string.decode(),
            "headers": {**{name.lower(): value for name, value in request.headers}, "x-forwarded-proto": "https"},
            "cookies": [f"{name}={value}" for name, value in request.cookies.items()],
            "requestContext": {"http": {"method": request.method, "sourceIp": "127.0.0.1", "protocol": "HTTP/1.1"}},
            "body": request.get_data(as_text=True),
        }
        reply = self.cloud.invoke(console.handler, event)
        assert len(json.dumps(reply)) < 6 * 2**20, "Lambda refuses a reply of this size."
        body = b64decode(reply["body"]) if reply["isBase64Encoded"] else reply["body"]
        cookies = [("Set-Cookie", cookie) for cookie in reply.get("cookies", [])]
        return Response(body, reply["statusCode"], [*reply["headers"].items(), *cookies])

    def ask(self, method, path, headers=(), **options):
        headers = {"Referer": f"https://{HOST}/", **dict(headers)}
        return self.client.open(path, method=method, base_url=f"https://{HOST}", headers=headers, **options)

    def get(self, path):
        return Page(self.ask("GET", path, follow_redirects=True))

    def post(self, path, fields):
        return Page(self.ask("POST", path, data=MultiDict(fields), follow_redirects=True))

    def submit(self, page, action=None, to=None, **more):
        """Sends the page's form for `action`, or else the first that it has to post."""
        form = next(form for form in page.forms if form.fields and action in (None, form.action))
        return self.post(to or form.action, [*form.fields, *MultiDict(more).items(multi=True)])

    def visit_provider(self, email, is_verified=True):
        """Returns the address that the provider sends the browser back to."""
        claims = {"email": email} | ({} if is_verified is None else {"email_verified": is_verified})
        requests.put(f"{self.cloud.issuer}/users/someone", json=claims, timeout=10).raise_for_status()
        there = self.ask("GET", "/sign-in").location
        reply = requests.post(there, {"sub": "someone"}, allow_redirects=False, timeout=10)
        assert reply.is_redirect, reply.text
        back = urlsplit(reply.headers["Location"])
        assert (back.scheme, back.netloc) == ("https", HOST)
        return f"{back.path}?{back.query}"

    def sign_in(self, email, is_verified=True):
        return self.get(self.visit_provider(email, is_verified))


@pytest.fixture(scope="session")
def issuer():
    provider = Path(__file__).parents[2] / ".venv-ministack/bin/python"
    script = (
        "import oidc_provider_mock, werkzeug.serving\n"
        "server = werkzeug.serving.make_server('127.0.0.1', 0, oidc_provider_mock.app(), threaded=True)\n"
        "print(server.server_port, flush=True); server.serve_forever()"
    )
    # The provider refuses plain HTTP otherwise, even on loopback.
    env = os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"}
    with subprocess.Popen(
        [provider, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
    ) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


class Hosted(Cloud):
    def deploy(self, tables, viewers="*@example.com", operators="Ops@Example.com"):
        people = f'viewers = "{viewers}"\noperators = "{operators}"\n'
        super().deploy(f'[console]\nissuer = "{self.issuer}"\nclient_id = "nsexport"\n{people}{tables}')
        console.lambda_app.cache_clear()

    def visitor(self, email=None):
        visitor = Visitor(self)
        if email:
            assert visitor.sign_in(email).status == 200
        return visitor


@pytest.fixture
def cloud(sim, issuer, monkeypatch):
    secrets = {"NsexportConsoleClientSecret": "from-the-provider", "NsexportConsoleSessionKey": "k" * 64}
    for variable, name in zip(("SECRET", "SESSION_KEY"), secrets, strict=True):
        monkeypatch.setenv(f"NSEXPORT_CONSOLE_{variable}", name)
    with sim.serve() as base_url, serving_target(sim.clock.now) as target:
        cloud = Hosted(sim, base_url)
        cloud.issuer, cloud.target, cloud.loader_secrets = issuer, target, {"shipping/hook": SECRET, **secrets}
        cloud.deploy("")
        yield cloud
