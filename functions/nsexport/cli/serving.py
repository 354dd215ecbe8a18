"""A web server on this machine."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.types import WSGIApplication

from werkzeug.serving import WSGIRequestHandler, make_server

from nsexport.model.errors import UsageError

_HOST = "127.0.0.1"
_SHUTDOWN_POLL_SECONDS = 0.05


class _Handler(WSGIRequestHandler):
    # A sender that stalls would hold its thread for good.
    timeout = 30

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


@contextmanager
def serve(app_at: Callable[[str], WSGIApplication], port: int) -> Iterator[str]:
    """`app_at` is given the host with the port that was bound. Yields the base URL."""
    # Left to bind by itself, werkzeug would exit the process on a taken port.
    try:
        bound = socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used: {error.strerror}. Pass another --port.") from error
    with bound:
        host = f"{_HOST}:{bound.getsockname()[1]}"
        server = make_server(_HOST, port, app_at(host), threaded=True, request_handler=_Handler, fd=bound.fileno())
        threading.Thread(target=server.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True).start()
        try:
            yield f"http://{host}"
        finally:
            server.shutdown()
