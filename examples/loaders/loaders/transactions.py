"""NetSuite's transactions, with one job for each type."""

import nsexport


def partition(ctx: nsexport.PartitionContext) -> None:
    for row in ctx.netsuite.query("SELECT DISTINCT type FROM transaction", key="type"):
        ctx.parallel_job_loader.add({"type": row["type"]})


def load(ctx: nsexport.LoadContext) -> None:
    table = ctx.import_set_table
    table.add_column("id", type="integer")
    table.add_column("type")
    table.add_column("tranid")
    table.add_column("trandate", type="date")
    table.add_column("foreigntotal", type="decimal")

    # Without TO_CHAR, a date comes in the NetSuite user's display format.
    suiteql = f"""
        SELECT id, type, tranid, TO_CHAR(trandate, 'YYYY-MM-DD') AS trandate, foreigntotal
        FROM transaction
        WHERE type = {ctx.netsuite.literal(ctx.partition_info["type"])}
    """
    for row in ctx.netsuite.query(suiteql):
        table.insert(row)
