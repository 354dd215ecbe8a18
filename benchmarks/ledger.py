"""Exports a changing ledger to tables, and compares DuckDB's trial balance with the simulator's."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from benchmarks.figures import Figure, Sizes
from benchmarks.project import project
from nsexport.simulator import Simulator

_ROUNDS = 3
_EXPORTS = """\
[exports.lines]
record = "transactionline"
columns = ["id", "subsidiary"]
mode = "delta"
to = ["table"]

[exports.postings]
record = "transactionaccountingline"
columns = ["account", "amount", "posting"]
mode = "delta"
to = ["table"]
verify_sums = ["amount"]
"""
_TRIAL_BALANCE = """
SELECT p.accountingbook, l.subsidiary, p.account, sum(p.amount) AS balance
FROM postings p LEFT JOIN lines l ON l.transaction = p.transaction AND l.id = p.transactionline
WHERE p.posting GROUP BY ALL ORDER BY ALL
"""


def ledger(sizes: Sizes) -> Iterator[Figure]:
    simulator, transactions, changes = Simulator(), sizes.of(50_000), sizes.of(700)
    simulator.ledger.seed(transactions)
    with project(simulator, _EXPORTS) as folder:
        for number in range(_ROUNDS + 1):
            if number:
                simulator.ledger.churn(changes, number)
            simulator.clock.advance(timedelta(minutes=15))
            runs = [folder.nsexport("run", name, "--json") for name in ("lines", "postings")]
            balances, theirs = folder.nsexport("sql", _TRIAL_BALANCE, "--json").report, simulator.ledger.trial_balance()
            ours = {
                (r["accountingbook"], r["subsidiary"], r["account"]): Decimal(r["balance"]) for r in balances["rows"]
            }
            agreeing = sum(ours.get(key) == total for key, total in theirs.items())
            yield Figure(
                f"Ledger, round {number} of {changes:,} changes"
                if number
                else f"Ledger of {transactions:,} transactions",
                f"{agreeing} of {len(theirs)} balances agree; {sum(run.rows for run in runs):,} rows, "
                f"{sum(run.seconds for run in runs):.1f} s, {sum(run.requests for run in runs):,} requests",
                "all agree",
                ours == theirs,
            )
