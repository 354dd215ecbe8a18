"""What the simulator was asked, and how much of it at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Exchange:
    """`status` is 0 until the reply is ready, and stays 0 if the connection is dropped."""

    method: str
    path: str
    query: str | None
    status: int = 0
    rows: int = 0
    action: str | None = None
    search: str | None = None


class Traffic:
    def __init__(self) -> None:
        self.requests: list[Exchange] = []
        self.peak_in_flight = 0
        self.refused_logins = 0
        self._in_flight = 0
        self._lock = threading.Lock()

    def reset(self) -> None:
        with self._lock:
            self.requests = []
            self.peak_in_flight = 0
            self.refused_logins = 0

    @contextmanager
    def admit(self, exchange: Exchange, slots: int) -> Iterator[bool]:
        """Yields whether a slot was free. A request that is turned away still shows in the peak."""
        with self._lock:
            self.requests.append(exchange)
            self.peak_in_flight = max(self.peak_in_flight, self._in_flight + 1)
            admitted = self._in_flight < slots
            self._in_flight += admitted
        try:
            yield admitted
        finally:
            with self._lock:
                self._in_flight -= admitted
