from datetime import datetime

from nsexport.model.columns import Column
from nsexport.model.request import Window
from nsexport.model.stored import Part, Stored


class DataFile(Part):
    # The path starts at the bucket's prefix, or at DIR/files.
    path: str
    rows: int
    bytes: int
    sha256: str


class Manifest(Stored):
    # Users read it, so this version is public. It does not move with that of any other document.
    format_version: int = 1
    name: str
    run: str
    account: str
    mode: str
    # This is "backfill", "repair" or "reconcile" for a run that leaves the watermark, and otherwise None.
    purpose: str | None = None
    # The current state counts from the latest run that has this set.
    full_load: bool
    # This run has the manifest before this one, by which a reader knows that none is missing.
    previous_run: str | None = None
    # The runs between that one and this add nothing: no row, dropped record, full load or later watermark.
    builds_on: str | None = None
    window: Window
    watermark: datetime | None
    rows: int
    # These rows were read and left out: published already, or the removal of a key that the export never had.
    unchanged: int
    # This is NetSuite's count of the window's rows and removals before the read. Each partition is counted again after
    # it. None for a loader, and for lines that follow their transactions.
    expected: int | None
    # These are rows that became problems, and records for which the transform returned nothing.
    rejected: int = 0
    dropped: int = 0
    # These last `rows` are earlier versions of rejected rows, which a full load repeats so that they stay current.
    kept: int = 0
    # So many values of a plain `decimal` lost places in Parquet.
    rounded: int = 0
    # The role saw no row at all in the source.
    source_empty: bool
    key: list[str]
    columns: list[Column]
    # These are private fields that the source has, and that were left out as nobody named them.
    withheld: list[str] = []
    format: str
    files: list[DataFile]


def data_prefix(export: str) -> str:
    return f"{export}/data/"


def data_path(export: str, run: str, file_name: str) -> str:
    return f"{data_prefix(export)}{run}/{file_name}"


def event_data_path(export: str, run: str, event_id: str) -> str:
    return f"{export}/events/{run}/{event_id}.json"


def manifests_prefix(export: str) -> str:
    return f"{export}/runs/"


def manifest_path(export: str, run: str) -> str:
    return f"{manifests_prefix(export)}{run}.json"


def manifest_remedy(export: str) -> str:
    return (
        f"Restore it from a backup. In the modes all and delta, `nsexport run {export} --full` makes a current state "
        "that does not need it."
    )
