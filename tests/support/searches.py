from datetime import date
from decimal import Decimal

from nsexport.simulator import SearchColumn

COLUMNS = ["internalid", SearchColumn("tranid", label="Order No"), "trandate", "entity", "line", "amount"]


def search_export(api, extra="", name="orders"):
    source = f'saved_search = "customsearch_orders"\nsearch_type = "salesorder"\napi = "{api}"'
    return f"[exports.{name}]\n{source}\n{extra}\n"


def add_orders(sim, lines_by_id):
    if not sim.data.rows("customer"):
        sim.data.insert("customer", id=8, entityid="Birch", email="ann@example.com")
    header = {"recordtype": "salesorder", "type": "SalesOrd", "entity": 8, "trandate": date(2026, 3, 1)}
    sim.data.insert_many("transaction", ({"id": id, "tranid": f"SO{id}", **header} for id in lines_by_id))
    lines = ((id, line) for id, count in lines_by_id.items() for line in range(1, count + 1))
    sim.data.insert_many(
        "transactionline", ({"transaction": id, "id": line, "netamount": Decimal("12.55")} for id, line in lines)
    )


def add_search(sim, columns=COLUMNS, **settings):
    return sim.searches.add("customsearch_orders", type="salesorder", columns=columns, **settings)
