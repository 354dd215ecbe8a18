"""Published rows, as JSON Lines. Only runs that have a manifest count."""

from collections.abc import Iterator

import orjson

from nsexport.destinations.files import published_runs, read_lines, read_manifest
from nsexport.model.errors import NsexportError, UsageError
from nsexport.model.manifest import Manifest
from nsexport.model.ports import Blobs


def all_rows(blobs: Blobs, name: str) -> Iterator[bytes]:
    for run in published_runs(blobs, name):
        yield from read_lines(blobs, read_manifest(blobs, name, run))


def rows_of_run(blobs: Blobs, name: str, run: str) -> Iterator[bytes]:
    if run not in published_runs(blobs, name):
        raise UsageError(f"{name} has published no run {run!r}. `nsexport status {name}` lists its runs.")
    return read_lines(blobs, read_manifest(blobs, name, run))


def current_rows(blobs: Blobs, name: str) -> Iterator[bytes]:
    """For each key, the rows of the latest run that has it, unless that is a deletion."""
    manifests = since_full_load(blobs, name)
    # The first run is the large one, and its keys need not be held: it counts wherever no later run does.
    latest_run = {
        orjson.loads(line)["_key"]: manifest.run for manifest in manifests[1:] for line in read_lines(blobs, manifest)
    }
    for manifest in manifests:
        for line in read_lines(blobs, manifest):
            row = orjson.loads(line)
            if latest_run.get(row["_key"], manifest.run) == manifest.run and row["_op"] != "delete":
                yield line


def since_full_load(blobs: Blobs, name: str) -> list[Manifest]:
    manifests = []
    for run in reversed(published_runs(blobs, name)):
        manifests.append(read_manifest(blobs, name, run))
        if manifests[-1].full_load:
            break
    else:
        if any(manifest.mode == "delta" for manifest in manifests):
            raise NsexportError(
                f"exports.{name}: the full load that its runs build on is missing, so there is no current state. "
                "Restore its manifest and files, or run the export under a new name."
            )
    return manifests[::-1]
