"""The bucket as an analyst's own tools would read it, with none of the product's code."""

import gzip
import hashlib
import io
import json
from datetime import datetime
from typing import NamedTuple

from arro3.io import read_parquet


class Publication(NamedTuple):
    at: datetime
    manifest: dict
    rows: list[dict]


def is_whole(files, entry):
    return entry["path"] in files and hashlib.sha256(files[entry["path"]]).hexdigest() == entry["sha256"]


def rows_in(path, content):
    if not path.endswith(".parquet"):
        return [json.loads(line) for line in gzip.decompress(content).splitlines()]
    table = read_parquet(io.BytesIO(content)).read_all()
    names = [name for name in table.column_names if name not in ("_changed_at", "_synced_at", "lastmodifieddate")]
    return [
        dict(zip(names, row, strict=True)) for row in zip(*(table[name].to_pylist() for name in names), strict=True)
    ]


def began(manifest):
    return datetime.fromisoformat(manifest["run"].partition("-")[0])


def since_full_load(publications):
    start = max((n for n, one in enumerate(publications) if one.manifest["full_load"]), default=0)
    return publications[start:]


def current_state(publications, column):
    """Markers by id."""
    latest = {int(row["_key"]): row for one in since_full_load(publications) for row in one.rows}
    return {id: row[column] for id, row in latest.items() if row["_op"] != "delete"}
