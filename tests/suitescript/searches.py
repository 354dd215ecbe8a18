"""Saved searches for the fake N/search, and a caller that keeps to the RESTlet's protocol."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.suitescript.fake_account import FakeAccount

SEARCH = "customsearch_orders"
EXPORT = f'[exports.orders]\nsaved_search = "{SEARCH}"\n'
BY_ID = {"name": "internalid", "sort": "ASC"}
FIELDS = {
    "internalid": "select",
    "line": "integer",
    "memo": "text",
    "status": "text",
    "amount": "currency",
    "entity": "select",
    "customer.email": "text",
    "trandate": "date",
    "lastmodifieddate": "datetime",
    "custbody_sent": "checkbox",
}


def lines_of(counts):
    """The rows of records that have so many lines, by id."""
    return [{"internalid": id, "line": line} for id, count in counts.items() for line in range(count)]


def pairs_of(rows):
    return [(int(row["id"]), int(row["values"][1])) for row in rows]


@dataclass
class Restlet:
    post: Callable[[dict], dict]
    account: FakeAccount | None = None

    def save(self, rows, columns=(BY_ID, "line"), filters=(), order=None, **more):
        columns = [{"name": column} if isinstance(column, str) else column for column in columns]
        order = order or [column["name"] for column in columns if "sort" in column]
        search = {"type": "salesorder", "fields": FIELDS, "rows": rows, "columns": columns, "filters": filters}
        self.account.set(searches={SEARCH: search | {"order": order} | more})

    def prefer(self, zone, date_format="M/D/YYYY", time_format="h:mm a", repeated_hour="wall"):
        user = {"zone": zone, "dateFormat": date_format, "timeFormat": time_format, "repeatedHour": repeated_hour}
        self.account.set(user=user)

    def ask(self, action, **request):
        return self.post({"version": 1, "action": action, "search": SEARCH, "type": None} | request)

    def answer(self, action, **request):
        reply = self.ask(action, **request)
        assert reply["ok"], reply
        return reply

    def replies(self, size, criteria=None, **request):
        """Every reply on the way through a search."""
        criteria, resume, replies = criteria or {}, None, []
        while not replies or replies[-1]["has_more"]:
            replies.append(self.answer("page", size=size, criteria=criteria, resume=resume, **request))
            if not (resume := replies[-1]["resume"]) and replies[-1]["has_more"]:
                criteria = criteria | {"after": int(replies[-1]["rows"][-1]["id"])}
        return replies

    def rows(self, size=1000, criteria=None, **request):
        return [row for reply in self.replies(size, criteria, **request) for row in reply["rows"]]

    def ids(self, **criteria):
        return [int(row["id"]) for row in self.rows(1000, criteria)]
