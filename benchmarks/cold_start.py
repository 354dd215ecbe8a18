"""Times new processes that import the webhook handler from a Lambda bundle, and then give it one webhook."""

import json
import platform
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from standardwebhooks import Webhook

_SECRET = "benchmark"
# The clocks are read before anything else is imported, since the handler pays for the standard library's modules too.
_PROCESS = """
import time
def clocks(): return time.perf_counter(), time.process_time()
started = clocks()
from nsexport.handlers.webhook import handler
imported = clocks()
import json, sys, types
context = types.SimpleNamespace(function_name="", memory_limit_in_mb=0, invoked_function_arn="", aws_request_id="")
assert handler(json.load(sys.stdin), context)["statusCode"] == 202
answered = clocks()
print(json.dumps([end[clock] - started[clock] for end in (imported, answered) for clock in (0, 1)]))
"""


class ColdStart(NamedTuple):
    """Holds the seconds from the start of the import."""

    imported: float
    imported_cpu: float
    answered: float
    answered_cpu: float


class _Aws(BaseHTTPRequestHandler):
    """One reply serves as that of Secrets Manager, DynamoDB and SQS."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"SecretString": json.dumps({"current": _SECRET})}).encode()
        self.send_response_only(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def _aws() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Aws) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def write_bundle(config_file: Path, bundle: Path) -> None:
    # Importing the CDK starts Node, which no other case needs.
    from nsexport_cdk.bundle_contents import BundleContents

    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    BundleContents(config_file, python, "x86_64" if platform.machine() == "x86_64" else "arm64").write(bundle)


def cold_start(bundle: Path, config_file: Path, listener: str, save: dict[str, Any]) -> ColdStart:
    """The process sees no package outside the bundle, and none of this one's environment."""
    body, now = json.dumps(save), datetime.now(UTC)
    headers = {
        "webhook-id": "1",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(_SECRET.encode()).sign("1", now, body),
    }
    event = json.dumps({"pathParameters": {"name": listener}, "headers": headers, "body": body})
    with _aws() as url:
        variables = {
            "AWS_ENDPOINT_URL": url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "benchmark",
            "AWS_SECRET_ACCESS_KEY": "benchmark",
            "AWS_EC2_METADATA_DISABLED": "true",
            "HOME": str(bundle),
            "NSEXPORT_CONFIG_FILE": str(config_file),
            "NSEXPORT_TABLE": "table",
            "NSEXPORT_BUCKET": "bucket",
            "NSEXPORT_DELIVER_QUEUE_URL": f"{url}/queue",
            "NSEXPORT_WEBHOOK_SECRET_ID": "secret",
        }
        command = [sys.executable, "-S", "-c", _PROCESS]
        return ColdStart(*json.loads(subprocess.check_output(command, cwd=bundle, env=variables, input=event.encode())))
