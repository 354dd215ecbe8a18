"""The account's own trial balance, laid out like that of `trial_balance.sql` so that the two can be compared."""

from decimal import Decimal

from nsexport.simulator.data import Data
from nsexport.simulator.ledger.general import Ledger

TRIAL_BALANCE_COLUMNS = ("book", "subsidiary", "currency", "number", "account", "debit", "credit")


def trial_balance_rows(data: Data, ledger: Ledger) -> list[tuple[int | str | None, ...]]:
    subsidiaries, currencies, accounts = (
        {row["id"]: row for row in data.rows(table)} for table in ("subsidiary", "currency", "account")
    )
    return [
        (
            book,
            subsidiaries[subsidiary]["name"],
            currencies[subsidiaries[subsidiary]["currency"]]["symbol"] if book == 1 else None,
            accounts[account]["acctnumber"],
            accounts[account]["fullname"],
            *(f"{max(Decimal(), amount):.2f}" for amount in (balance, -balance)),
        )
        for (book, subsidiary, account), balance in sorted(ledger.trial_balance().items())
    ]
