"""Times the webhook handler's cold start, and a webhook's way through `nsexport listen` to its event."""

import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.cold_start import cold_start, write_bundle
from benchmarks.figures import Figure, Sizes
from benchmarks.project import project
from nsexport.simulator import Simulator
from nsexport.simulator.webhooks import post_save

SECRET = "benchmark"
LISTENER = """
[listeners.orders]
record = "salesorder"
contexts = ["userinterface"]
on = ["edit"]
to = ["files", "events"]
"""
COLD_STARTS = 31
IMPORT_TARGET_SECONDS = 0.3
GIVE_UP_SECONDS = 30


def save_of(number: int, now: datetime) -> dict[str, Any]:
    return {
        "account": "1234567",
        "record_type": "salesorder",
        "record_id": str(number),
        "type": "edit",
        "context": "userinterface",
        "changed_at": now.isoformat(),
        "data": {f"custbody_{field}": f"value {field * number}" for field in range(100)},
    }


def post(url: str, number: int) -> None:
    save = save_of(number, datetime.now(UTC))
    if (status := post_save(f"{url}/listeners/orders", SECRET, str(number), save)) != 202:
        sys.exit(f"Webhook {number} got {status}.")


def count_events(path: Path) -> int:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute("SELECT COUNT(*) FROM events WHERE type = 'record.updated'").fetchone()[0]
    except sqlite3.OperationalError:
        # The first event makes the file and its table.
        return 0


def time_webhooks(folder: Path, count: int) -> tuple[list[float], list[float]]:
    """From each post to its answer, and to its event. The next is posted as soon as that is seen."""
    command = [sys.executable, "-m", "nsexport", "listen", "--port", "0", "--local", "out"]
    variables = os.environ | {"NSEXPORT_WEBHOOK_SECRET": SECRET}
    to_answer, to_event = [], []
    with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.PIPE, text=True) as receiver:
        try:
            url = next(line.split()[-1] for line in receiver.stderr if line.startswith("Listening on"))
            for number in range(1, count + 1):
                started = time.perf_counter()
                post(url, number)
                to_answer.append(time.perf_counter() - started)
                while count_events(folder / "out" / "events.sqlite") < number:
                    if time.perf_counter() - started > GIVE_UP_SECONDS:
                        sys.exit(f"Webhook {number} was not published.")
                    time.sleep(0.005)
                to_event.append(time.perf_counter() - started)
        finally:
            receiver.kill()
    return to_answer, to_event


def spread(seconds: Sequence[float]) -> str:
    shortest, median, longest = (pick(seconds) * 1000 for pick in (min, statistics.median, max))
    return f"median {median:.0f} ms, from {shortest:.0f} to {longest:.0f}, of {len(seconds)}"


def cold_starts(folder: Path, count: int) -> Iterator[Figure]:
    write_bundle(config_file := folder / "nsexport.toml", bundle := folder / "bundle")
    starts = [cold_start(bundle, config_file, "orders", save_of(1, datetime.now(UTC))) for _ in range(count)]
    imported, imported_cpu, answered, answered_cpu = zip(*starts, strict=True)
    yield Figure(
        "Importing the webhook handler",
        f"{spread(imported)}; {statistics.median(imported_cpu) * 1000:.0f} ms of processor",
        f"{IMPORT_TARGET_SECONDS * 1000:.0f} ms",
        statistics.median(imported) < IMPORT_TARGET_SECONDS,
    )
    yield Figure(
        "That import and the first webhook, with a stand-in for AWS",
        f"{spread(answered)}; {statistics.median(answered_cpu) * 1000:.0f} ms of processor",
    )


def webhooks(sizes: Sizes) -> Iterator[Figure]:
    with project(Simulator(), LISTENER) as folder:
        yield from cold_starts(folder.folder, sizes.of(COLD_STARTS))
        to_answer, to_event = time_webhooks(folder.folder, sizes.of(100))
    yield Figure("A webhook, from post to 202", spread(to_answer))
    yield Figure("A webhook, from post to event", spread(to_event))
