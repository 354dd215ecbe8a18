"""Made-up lines and accounting lines that balance in each book and subsidiary."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from random import Random
from typing import Any

from nsexport.simulator.rows import Rows

Row = dict[str, Any]

BOOKS = {1: "Primary Accounting Book", 2: "Statutory Book"}
SUBSIDIARY_IDS = (1, 2, 3)
ACCOUNT_IDS = (1, 2, 3, 4, 5)
_INTERCOMPANY_SHARE = 0.05
_SHARE_WITHOUT_TIMESTAMP = 0.1


def book_rows() -> list[Row]:
    return [{"id": id, "name": name, "isprimary": id == 1} for id, name in BOOKS.items()]


def invent_amounts(random: Random) -> list[Decimal]:
    """Returns a line's amount in each book."""
    cents = random.randrange(100, 2_500_000) * random.choice((1, 1, 1, -1))
    return [Decimal(cents).scaleb(-2), Decimal(cents * 10825 // 10000).scaleb(-2)]


def amount_columns(amount: Decimal) -> Row:
    return {"amount": amount, "debit": amount if amount > 0 else None, "credit": -amount if amount < 0 else None}


def add_entries(data: Rows, headers: Iterable[Mapping[str, Any]], random: Random) -> dict[int, Decimal]:
    """Gives each transaction its lines, and returns its total: the opposite of its main line.

    The first line of each subsidiary balances that subsidiary's others.
    """
    lines: list[Row] = []
    accounting: list[Row] = []
    for header in headers:
        has_timestamp = random.random() >= _SHARE_WITHOUT_TIMESTAMP
        for number, (subsidiary, amounts) in enumerate(_invent_lines(random)):
            lines.append(line_row(header, number, subsidiary, amounts[0]))
            accounting += accounting_rows(
                header, number, random.choice(ACCOUNT_IDS), amounts, has_timestamp=has_timestamp
            )
    data.insert_many("transactionline", lines)
    data.insert_many("transactionaccountingline", accounting)
    return {line["transaction"]: -line["amount"] for line in lines if line["mainline"]}


def line_row(header: Mapping[str, Any], number: int, subsidiary: int, amount: Decimal) -> Row:
    return {
        "transaction": header["id"],
        "id": number,
        "subsidiary": subsidiary,
        "mainline": number == 0,
        "netamount": amount,
        "amount": amount,
        "linelastmodifieddate": header["lastmodifieddate"],
    }


def accounting_rows(
    header: Mapping[str, Any], number: int, account: int, amounts: Sequence[Decimal], *, has_timestamp: bool
) -> list[Row]:
    return [
        {
            "transaction": header["id"],
            "transactionline": number,
            "accountingbook": book,
            "account": account,
            "posting": header["posting"],
            "lastmodifieddate": header["lastmodifieddate"] if has_timestamp else None,
            **amount_columns(amount),
        }
        for book, amount in zip(BOOKS, amounts, strict=True)
    ]


def _invent_lines(random: Random) -> Iterable[tuple[int, list[Decimal]]]:
    for subsidiary in random.sample(SUBSIDIARY_IDS, 2 if random.random() < _INTERCOMPANY_SHARE else 1):
        details = [invent_amounts(random) for _ in range(random.choice((1, 1, 2, 3)))]
        yield subsidiary, [-sum(book, Decimal()) for book in zip(*details, strict=True)]
        yield from ((subsidiary, amounts) for amounts in details)
