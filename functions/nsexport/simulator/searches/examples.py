"""The saved searches of the seeded account."""

from nsexport.simulator.searches.saved import SearchColumn, Searches


def add_examples(searches: Searches) -> None:
    order = ["internalid", "tranid", "trandate", "entity", "lastmodifieddate"]
    lines: list[str | SearchColumn] = ["line", "item", SearchColumn("quantity", label="Qty"), "rate", "amount"]
    searches.add("customsearch_order_lines", "salesorder", [*order, *lines])
    customer = ["internalid", "entityid", "companyname", "custentity_region", "lastmodifieddate", "contact.email"]
    searches.add("customsearch_active_customers", "customer", customer, where="isinactive = 'F'")
    totals = [
        SearchColumn("entity", summary="GROUP", label="Customer"),
        SearchColumn("internalid", summary="COUNT", label="Invoices"),
        SearchColumn("total", summary="SUM", label="Total"),
    ]
    searches.add("customsearch_invoice_totals", "invoice", totals, sorted_by=None)
