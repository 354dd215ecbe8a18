"""The deployment's configuration, and what each export should show of the account."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from nsexport.config import load_config
from nsexport.config.table_sets import TABLE_SETS

STUCK_AFTER = 60
OVERLAP = 60
RECONCILE = 240
SAMPLE = 5
# They reach SuiteQL through the loader's partitions.
SURNAMES = ("Silva", "O'Hara", "x' OR 'a'='a")
POSTING = ("customers", "new_vendors", "saves")
SYNC = "ledger"
# The account lacks this table of the sync.
ABSENT = "budgets"
# Each table has a record's marker in this column.
MARKER_COLUMNS = {"transaction": "memo", "transactionline": "memo", "department": "name", "accounttype": "longname"}

_HEAD = """
[netsuite]
account = "1234567"
concurrency = {concurrency}
base_url = "http://127.0.0.1:8400"

[jobs]
stuck_after = "{stuck_after}s"
"""
_BLOCKS = {
    "customers": """
[exports.customers]
record = "customer"
columns = ["comments"{more_columns}]
{delta}
page_size = {page_size}
to = ["table", "files", {sends[customers]}]
http = {http[customers]}
keep_snapshots = "90s"
""",
    "in_parquet": """
[exports.in_parquet]
record = "customer"
columns = ["comments"{more_columns}]
{delta}
format = "parquet"
page_size = {parquet_page_size}
""",
    "snapshot": """
[exports.snapshot]
record = "customer"
columns = ["comments"]
page_size = {page_size}
""",
    "new_vendors": """
[exports.new_vendors]
record = "vendor"
columns = ["comments"]
mode = "once"
exported_field = "custentity_exported"
page_size = {page_size}
to = ["table", "files", {sends[new_vendors]}]
http = {http[new_vendors]}
""",
    "search": """
[exports.search]
saved_search = "customsearch_orders"
search_type = "salesorder"
api = "{api}"
{delta}
page_size = 5
""",
    "lines": """
[exports.lines]
record = "transactionline"
columns = ["memo"]
{delta}
page_size = {page_size}
to = ["table", "files"]
keep_snapshots = "90s"
""",
    "staff": """
[exports.staff]
loader = "staff_loader.py:load"
partitioner = "staff_loader.py:partition"
key = "id"
page_size = 4
options = {{ surnames = {surnames} }}
""",
    "saves": """
[listeners.saves]
record = "salesorder"
contexts = ["userinterface"]
on = ["create", "edit"]
to = ["files", {sends[saves]}]
http = {http[saves]}
""",
    "transform": """
[exports.shouted]
record = "customer"
columns = ["comments"{more_columns}]
{delta}
page_size = {page_size}
transform = "shouting.py:shout"
max_rejected = 100
to = ["table", "files"]
""",
    "sync": """
[syncs.ledger]
tables = ["finance", "department", "accounttype"]
exclude = {not_synced}
overrides.department = {{ overlap = "{overlap}s", reconcile = "{reconcile}", page_size = {page_size} }}
""",
    "race": """
[exports.sample]
record = "customer"
columns = ["comments"]
mode = "limit"
limit = {sample}

[exports.large]
record = "contact"
columns = ["comments"]
page_size = 1
""",
}


class View(NamedTuple):
    # This part of a plot deploys it.
    part: str
    table: str
    mode: str
    to: tuple[str, ...] = ("files",)
    # Without this, only a comparison finds that a record is gone.
    tells_deletions: bool = True
    is_verifiable: bool = False

    @property
    def column(self):
        return MARKER_COLUMNS.get(self.table, "comments")


_BOTH = ("table", "files")
_VIEWS = {
    "customers": View("customers", "customer", "delta", _BOTH, is_verifiable=True),
    "in_parquet": View("in_parquet", "customer", "delta", is_verifiable=True),
    "snapshot": View("snapshot", "customer", "all"),
    "new_vendors": View("new_vendors", "vendor", "once", _BOTH),
    "search": View("search", "transaction", "delta", tells_deletions=False),
    "lines": View("lines", "transactionline", "delta", _BOTH, is_verifiable=True),
    "staff": View("staff", "employee", "all"),
    "shouted": View("transform", "customer", "delta", _BOTH),
    "department": View("sync", "department", "delta", ("table",), is_verifiable=True),
    "accounttype": View("sync", "accounttype", "delta", ("table",)),
    "sample": View("race", "customer", "limit"),
    "large": View("race", "contact", "all"),
}


class Feeds:
    """Those that a plot deploys."""

    def __init__(self, plot, chance):
        self.plot = plot
        self.views = {name: view for name, view in _VIEWS.items() if view.part in plot}
        self.posting = [name for name in POSTING if name in plot]
        self.listeners = ["saves"] if "saves" in plot else []
        self.scheduled = [name for name in self.views if name != "large"]
        self.deltas = [name for name, view in self.views.items() if view.mode == "delta"]
        # A table with no timestamp has no periods.
        self.backfilled = [name for name in self.deltas if name != "accounttype" and "backfill" in plot]
        self.verified = [name for name, view in self.views.items() if view.is_verifiable and "verify" in plot]
        self.tables = sorted(
            {view.table.removesuffix("line") for view in self.views.values()} | {"transaction" for _ in self.listeners}
        )
        self.settings = {
            "concurrency": chance.choice((2, 3, 4)),
            "api": chance.choice(("restlet", "soap")),
            "page_size": chance.choice((1, 3, 5, 8) if "reconcile" in plot else (3, 5, 8)),
            "parquet_page_size": 1000,
            "more_columns": "",
            "rate": chance.choice((0.4, 2, 50)),
            "without_bus": chance.choice(POSTING),
        }
        if "mass-update" in plot:
            # An overlap is summed only if it fills six pages.
            self.settings |= {"page_size": 1, "parquet_page_size": 1}

    def triggers_of(self, names):
        """One trigger starts all the exports of the sync."""
        return list(dict.fromkeys(SYNC if self.views[name].part == "sync" else name for name in names))

    def configuration(self, folder):
        for code in ("staff_loader.py", "shouting.py"):
            if not (folder / code).exists():
                shutil.copy(Path(__file__).with_name(code), folder)
        rate, without_bus = self.settings["rate"], self.settings["without_bus"]
        reconcile = f"{RECONCILE}s" if "reconcile" in self.plot else "7d"
        text = (_HEAD + "".join(block for part, block in _BLOCKS.items() if part in self.plot)).format(
            stuck_after=STUCK_AFTER,
            overlap=OVERLAP,
            reconcile=reconcile,
            delta=f'mode = "delta"\noverlap = "{OVERLAP}s"\nreconcile = "{reconcile}"',
            sample=SAMPLE,
            surnames=list(SURNAMES),
            not_synced=json.dumps([table for table in TABLE_SETS["finance"] if table not in (*_VIEWS, ABSENT)]),
            sends={name: '"http"' if name == without_bus else '"events", "http"' for name in POSTING},
            http={
                name: f'{{ url = "http://127.0.0.1:8500/{name}", secret = "hooks/{name}", rate = {rate} }}'
                for name in POSTING
            },
            **self.settings,
        )
        (folder / "nsexport.toml").write_text(text, encoding="utf-8")
        return load_config(folder / "nsexport.toml", None)
