"""Books the seeded company's documents as a bookkeeper would, so that its receivables add up to their account."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from random import Random

from nsexport.simulator.data import Data
from nsexport.simulator.ledger import entries
from nsexport.simulator.ledger.entries import Row

_BANK, RECEIVABLES, _PAYABLES, _SALES, _COSTS = entries.ACCOUNT_IDS
# Each type has the account of its main line, that of its other line, and the sign of the main line.
_POSTINGS = {
    "invoice": (RECEIVABLES, _SALES, 1),
    "salesorder": (RECEIVABLES, _SALES, 1),
    "customerpayment": (_BANK, RECEIVABLES, 1),
    "vendorbill": (_PAYABLES, _COSTS, -1),
    "purchaseorder": (_PAYABLES, _COSTS, -1),
}
_BOOK_FACTORS = (Decimal(1), Decimal("1.0825"))
# A payment is one of these shares of its invoice. What exceeds the invoice stays unapplied.
_SHARES_PAID = tuple(map(Decimal, ("1", "1", "1", "1", "1", "0.5", "0.25", "1.1")))


def open_amounts(amount: Decimal, settled: Decimal) -> Row:
    """Of a line to receivables, a debit is paid or unpaid, and a credit is used or unused. The other pair is null."""
    done, left = ("amountpaid", "amountunpaid") if amount > 0 else ("paymentamountused", "paymentamountunused")
    return {done: settled, left: abs(amount) - settled}


class Bookkeeper:
    def __init__(self, data: Data, subsidiaries: Mapping[int, int], random: Random) -> None:
        """`subsidiaries` gives the subsidiary of each customer and vendor, by its id."""
        self._data, self._subsidiaries, self._random = data, subsidiaries, random
        self._rates = {row["id"]: row["exchangerate"] for row in data.rows("currency")}
        self._currencies = {row["id"]: row["currency"] for row in data.rows("subsidiary")}
        self._terms = data.rows("term")
        # By invoice or payment, this is what was applied, in the transaction's currency.
        self._settled: dict[int, Decimal] = {}

    def book(self, headers: Sequence[Row]) -> None:
        """Gives each transaction its lines, and puts what that changes into its header."""
        documents = [row for row in headers if row["recordtype"] in _POSTINGS]
        # An order by day would change with the hour of the seeding, and the amounts with it.
        documents.sort(key=lambda row: row["createddate"])
        self._apply_payments(documents)
        lines: list[Row] = []
        accounting: list[Row] = []
        for header in documents:
            main, other, sign = _POSTINGS[header["recordtype"]]
            for number, (account, side) in enumerate(((main, sign), (other, -sign))):
                amounts = self._in_books(header, side * header["foreigntotal"])
                line = entries.line_row(header, number, self._subsidiaries[header["entity"]], amounts[0])
                lines.append(line | {"entity": header["entity"], "foreignamount": side * header["foreigntotal"]})
                rows = entries.accounting_rows(header, number, account, amounts, has_timestamp=True)
                if account == RECEIVABLES and header["posting"]:
                    settled = self._in_books(header, self._settled.get(header["id"], Decimal()))
                    rows = [row | open_amounts(row["amount"], part) for row, part in zip(rows, settled, strict=True)]
                accounting += rows
            if header["recordtype"] == "invoice":
                header |= self._invoice_columns(header)
        self._data.insert_many("transactionline", lines)
        self._data.insert_many("transactionaccountingline", accounting)
        entries.add_entries(self._data, [row for row in headers if row["recordtype"] == "journalentry"], self._random)

    def _apply_payments(self, documents: Sequence[Row]) -> None:
        """A payment becomes one for an earlier invoice that has had none. With no such invoice it stays unapplied."""
        unpaid: list[Row] = []
        for header in documents:
            if header["recordtype"] == "invoice":
                unpaid.append(header)
            elif header["recordtype"] == "customerpayment" and unpaid:
                invoice = unpaid.pop(self._random.randrange(len(unpaid)))
                share = self._random.choice(_SHARES_PAID)
                header |= {name: invoice[name] for name in ("entity", "currency")}
                header |= {name: round(invoice[name] * share, 2) for name in ("foreigntotal", "total")}
                applied = min(header["foreigntotal"], invoice["foreigntotal"])
                self._settled[invoice["id"]] = self._settled[header["id"]] = applied

    def _invoice_columns(self, header: Row) -> Row:
        term, paid = self._random.choice(self._terms), self._settled.get(header["id"], Decimal())
        return {
            "terms": term["id"],
            "duedate": header["trandate"] + timedelta(days=term["daysuntilnetdue"]),
            "foreignamountpaid": paid,
            "foreignamountunpaid": header["foreigntotal"] - paid,
            "status": "B" if paid == header["foreigntotal"] else "A",
        }

    def _in_books(self, header: Row, foreign: Decimal) -> list[Decimal]:
        """Returns the amount in each book, in the currency of the transaction's subsidiary."""
        own = self._currencies[self._subsidiaries[header["entity"]]]
        rate = self._rates[header["currency"]] / self._rates[own]
        return [round(foreign * rate * factor, 2) for factor in _BOOK_FACTORS]
