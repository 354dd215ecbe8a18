"""A CSV file that lies beside this one."""

import csv
from pathlib import Path

import nsexport


def load(ctx: nsexport.LoadContext) -> None:
    table = ctx.import_set_table
    table.add_column("Department", 60)
    table.add_column("Month", type="date")
    table.add_column("Amount", type="decimal(14,2)")
    table.add_column("Note", 200)

    path = Path(__file__).parent / ctx.data_source.options["file"]
    # Excel's "CSV UTF-8" starts with a byte order mark, and the csv module reads the line ends itself.
    with path.open(encoding="utf-8-sig", newline="") as file:
        # Surplus cells, as from an unquoted comma, land in an undeclared column, so that their row is rejected.
        for row in csv.DictReader(file, restkey="(cells beyond the header)", strict=True):
            table.insert(row)
