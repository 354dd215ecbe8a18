"""The deployment's configuration, and what each export should show of the account."""

from pathlib import Path
from typing import NamedTuple

from nsexport.config import load_config

STUCK_AFTER = 60
OVERLAP = 60
SAMPLE = 5
# They reach SuiteQL through the loader's partitions.
SURNAMES = ("Silva", "O'Hara", "x' OR 'a'='a")

_FILE = """
[netsuite]
account = "1234567"
concurrency = {concurrency}
base_url = "http://127.0.0.1:8400"

[jobs]
stuck_after = "{stuck_after}s"

[exports.customers]
record = "customer"
columns = ["comments"{more_columns}]
mode = "delta"
overlap = "{overlap}s"
page_size = {page_size}
to = ["table", "files", {sends[customers]}]
http = {http[customers]}
keep_snapshots = "90s"

[exports.in_parquet]
record = "customer"
columns = ["comments"]
mode = "delta"
overlap = "{overlap}s"
format = "parquet"

[exports.snapshot]
record = "customer"
columns = ["comments"]
page_size = {page_size}

[exports.sample]
record = "customer"
columns = ["comments"]
mode = "limit"
limit = {sample}

[exports.new_vendors]
record = "vendor"
columns = ["comments"]
mode = "once"
exported_field = "custentity_exported"
page_size = {page_size}
to = ["table", "files", {sends[new_vendors]}]
http = {http[new_vendors]}

[exports.search]
saved_search = "customsearch_orders"
search_type = "salesorder"
api = "{api}"
mode = "delta"
overlap = "{overlap}s"
page_size = 5

[exports.lines]
record = "transactionline"
columns = ["memo"]
mode = "delta"
overlap = "{overlap}s"
page_size = {page_size}
to = ["table", "files"]
keep_snapshots = "90s"

[exports.staff]
loader = "staff_loader.py:load"
partitioner = "staff_loader.py:partition"
key = "id"
page_size = 4
options = {{ surnames = {surnames} }}

[exports.large]
record = "contact"
columns = ["comments"]
page_size = 1

[listeners.saves]
record = "salesorder"
contexts = ["userinterface"]
on = ["create", "edit"]
to = ["files", {sends[saves]}]
http = {http[saves]}
"""


class View(NamedTuple):
    table: str
    mode: str
    # The column that holds a record's marker.
    column: str = "comments"
    tells_deletions: bool = True


VIEWS = {
    "customers": View("customer", "delta"),
    "in_parquet": View("customer", "delta"),
    "snapshot": View("customer", "all"),
    "sample": View("customer", "limit"),
    "new_vendors": View("vendor", "once"),
    "search": View("transaction", "delta", "memo", tells_deletions=False),
    "lines": View("transactionline", "delta", "memo"),
    "staff": View("employee", "all"),
    "large": View("contact", "all"),
}
WITH_TABLES = ("customers", "new_vendors", "lines")
POSTING = ("customers", "new_vendors", "saves")
SCHEDULED = [name for name in VIEWS if name != "large"]


def configuration(folder, *, rate, without_bus, **settings):
    loader = Path(__file__).with_name("staff_loader.py")
    (folder / loader.name).write_bytes(loader.read_bytes())
    fixed = {"stuck_after": STUCK_AFTER, "overlap": OVERLAP, "sample": SAMPLE, "surnames": list(SURNAMES)}
    fixed["sends"] = {name: '"http"' if name == without_bus else '"events", "http"' for name in POSTING}
    fixed["http"] = {
        name: f'{{ url = "http://127.0.0.1:8500/{name}", secret = "hooks/{name}", rate = {rate} }}' for name in POSTING
    }
    (folder / "nsexport.toml").write_text(_FILE.format(**fixed, **settings), encoding="utf-8")
    return load_config(folder / "nsexport.toml", None)
