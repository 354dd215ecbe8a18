"""A web service that takes posts, and checks each with the reference library of Standard Webhooks."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

KEY = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
SECRET = json.dumps({"signing_key": KEY, "headers": {"Authorization": "Bearer of-the-tests"}})


class Target:
    def __init__(self, now):
        self.now, self.url = now, ""
        # It returns the status, and optionally the body and the headers.
        self.answer = lambda event: (204,)
        self.posts, self.taken, self.forged = [], [], []

    @property
    def setting(self):
        return f'http = {{ url = "{self.url}/orders?token=in-the-url", secret = "shipping/hook" }}\n'

    def records(self):
        return sorted(int(event["record_id"]) for event in self.taken)

    def receive(self, headers, body):
        event, at = json.loads(body), datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
        if self.now is None:
            Webhook(KEY).verify(body, dict(headers))
        # The library's `verify` reads this machine's clock, which a simulated day leaves behind.
        signature = Webhook(KEY).sign(event["id"], at, body.decode())
        is_fresh = self.now is None or abs(self.now() - at).total_seconds() < 300
        if not (is_fresh and (headers["webhook-id"], headers["webhook-signature"]) == (event["id"], signature)):
            self.forged.append(event)
        self.posts.append((self.now() if self.now else datetime.now(UTC), event, headers))
        status, *rest = self.answer(event)
        if 200 <= status < 300:
            self.taken.append(event)
        return status, *rest


@contextmanager
def serving_target(now=None):
    target = Target(now)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self._reply(*target.receive(self.headers, self.rfile.read(int(self.headers["Content-Length"]))))

        def _reply(self, status, body="", headers=()):
            self.send_response(status)
            for name, value in dict(headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        target.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield target
        finally:
            server.shutdown()
    assert target.forged == []
