"""A sync of `finance` with default settings: its first run, an idle poll and a whole pass."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from benchmarks.account import REQUEST_SECONDS, limit_at
from benchmarks.figures import Figure, Sizes
from benchmarks.project import Project, project
from nsexport.simulator import Simulator

_CONCURRENCY = 4
_SYNC = '[syncs.ledger]\ntables = ["finance"]\n'
_LEDGER = ("transaction", "transactionline", "transactionaccountingline")


def sync(sizes: Sizes) -> Iterator[Figure]:
    simulator = _account(sizes.of(400_000))
    with project(simulator, _SYNC) as folder:
        simulator.clock.advance(timedelta(days=1))
        load = folder.nsexport("run", "--json")
        share = load.rows / load.seconds / limit_at(_CONCURRENCY)
        in_use = load.requests * REQUEST_SECONDS / _CONCURRENCY / load.seconds
        tables = len(load.report["exports"])
        yield Figure(
            f"A first sync of {load.rows:,} rows in {tables} tables",
            f"{in_use:.1%} of the requests that the limit allows; {load}",
            "75%",
            in_use >= 0.75,
        )
        yield Figure("The same, against full pages only", f"{share:.1%} of the limit in rows", "75%", share >= 0.75)
        simulator.clock.advance(timedelta(minutes=15))
        if (idle := folder.nsexport("run", "--json")).rows:
            raise SystemExit(f"An idle poll published {idle.rows:,} rows.")
        yield Figure(
            f"An idle poll of {tables} tables", str(idle), f"{tables + 10} requests", idle.requests <= tables + 10
        )
        # Latency changes no count of requests.
        simulator.latency = 0
        requests, shares = _week_of_polls(folder)
        times = requests / load.requests
        result = f"{times:.2f} times the requests of the first sync; {requests:,} requests in {shares} runs"
        yield Figure("A pass, shared among daily polls", result, "1.1 times", times <= 1.1)


def _week_of_polls(folder: Project) -> tuple[int, int]:
    """Returns the requests and the runs of one pass. A copy of the state that never reconciles shows the polls' own."""
    twin = replace(folder, folder=folder.folder / "twin")
    shutil.copytree(folder.folder, twin.folder, ignore=shutil.ignore_patterns("twin"))
    with (twin.folder / "nsexport.toml").open("a") as file:
        file.write('reconcile = "off"\n')
    requests = shares = 0
    for _ in range(7):
        folder.simulator.clock.advance(timedelta(days=1))
        poll = folder.nsexport("run", "--json")
        shares += sum(len(run["reconciling"]) for run in poll.report["exports"])
        requests += poll.requests - twin.nsexport("run", "--json").requests
        exports = folder.nsexport("status", "--json").report["exports"]
        if all(export["reconciled"] or not export["watermark"] for export in exports):
            return requests, shares
    raise SystemExit("A week of polls did not end the pass.")


def _account(rows: int) -> Simulator:
    """A tenth of the rows are customers, and nearly all the others are the ledger's."""
    simulator = Simulator(concurrency=_CONCURRENCY, latency=REQUEST_SECONDS)
    simulator.data.seed(customers=rows // 10, transactions=20)
    simulator.ledger.seed(sample := 500)
    rows_each = sum(len(simulator.data.rows(table)) for table in _LEDGER) / sample
    simulator.ledger.seed(max(round(rows * 0.9 / rows_each) - sample, 0), seed=2)
    return simulator
