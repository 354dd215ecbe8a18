"""A snapshot's manifests and manifest list. PyIceberg is slow to import, so only a table's commit loads this."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from math import ceil
from typing import Any, cast

# PyIceberg would import this as it writes the first manifest, which is too late for `Table.preload`.
import pyiceberg.table  # noqa: F401
from pyiceberg import manifest as iceberg
from pyiceberg.conversions import to_bytes
from pyiceberg.io import FileIO, InputFile, OutputFile
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record
from pyiceberg.types import PrimitiveType

from nsexport.destinations.table.columns import Field
from nsexport.destinations.table.merging import Written
from nsexport.destinations.table.metadata import iceberg_schema
from nsexport.destinations.table.reading import lost_file_error
from nsexport.destinations.table.versions import Version
from nsexport.model.ports import Blobs, table_prefix

# A snapshot writes only the manifests whose files change, so each lists a limited number.
_FILES_PER_MANIFEST = 100
_LONGEST_BOUND = 32
_FIRST_SURROGATE = 0xD800
_PARSERS: dict[str, Any] = {
    "integer": int,
    "boolean": lambda text: text in ("1", "true"),
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


def write_manifests(
    blobs: Blobs, export: str, before: Version | None, version: Version, written: Sequence[Written], stem: str
) -> None:
    """Writes those of the version's last snapshot, and notes them in the version."""
    files, snapshot = _TableFiles(blobs, export, version.location), version.snapshot
    listed, entries = _earlier(files, before, version) if before else ([], {})
    schema = Schema.model_validate(iceberg_schema(version, snapshot.schema_id))
    for one in written:
        data_file = _data_file(files.url(one.file.path), one.file.rows, one.file.bytes, _metrics(one, version, schema))
        entries[one.file.path] = iceberg.ManifestEntry.from_args(
            status=iceberg.ManifestEntryStatus.ADDED, snapshot_id=snapshot.id, data_file=data_file
        )
    to_list = [file for file in version.files if file.path in entries]
    gone = [entry for entry in entries.values() if entry.status == iceberg.ManifestEntryStatus.DELETED]
    count = ceil(len(to_list) / _FILES_PER_MANIFEST)
    for number in range(count or bool(gone)):
        path = f"{stem}-{number}.avro"
        with iceberg.write_manifest(
            2, UNPARTITIONED_PARTITION_SPEC, schema, files.new_output(files.url(path)), snapshot.id, "deflate"
        ) as writer:
            for file in to_list[len(to_list) * number // max(count, 1) : len(to_list) * (number + 1) // max(count, 1)]:
                writer.add_entry(entries[file.path])
                file.manifest = path
            while gone:
                writer.add_entry(gone.pop())
        listed.append(writer.to_manifest_file())
    with iceberg.write_manifest_list(
        2,
        files.new_output(files.url(snapshot.manifest_list)),
        snapshot.id,
        snapshot.parent,
        snapshot.sequence,
        "deflate",
    ) as list_writer:
        list_writer.add_manifests(listed)
    version.manifests = [files.path(one.manifest_path) for one in listed]


def _earlier(
    files: "_TableFiles", before: Version, version: Version
) -> tuple[list[iceberg.ManifestFile], dict[str, iceberg.ManifestEntry]]:
    """Returns the manifests that stay as they are, and the entries of the others."""
    staying, snapshot = {file.path for file in version.files}, version.snapshot
    # A full load has to get past lost metadata, so it reads none.
    if not staying.intersection(file.path for file in before.files):
        return [], {}
    paths: dict[str, list[str]] = {}
    for file in before.files:
        paths.setdefault(file.manifest, []).append(file.path)
    whole, entries = [], {}
    for manifest in iceberg.read_manifest_list(files.new_input(before.snapshot.manifest_list)):
        own = paths.get(files.path(manifest.manifest_path), [])
        if before.location == version.location and staying.issuperset(own) and 2 * len(own) >= _FILES_PER_MANIFEST:
            whole.append(manifest)
            continue
        for entry in manifest.fetch_manifest_entry(files):
            old, path = entry.data_file, files.path(entry.data_file.file_path)
            # The bounds of a file that has gone could hold the values of a deleted record.
            metrics = {name: getattr(old, name) for name in _METRICS} if path in staying else {}
            entries[path] = iceberg.ManifestEntry.from_args(
                status=iceberg.ManifestEntryStatus.EXISTING if path in staying else iceberg.ManifestEntryStatus.DELETED,
                snapshot_id=entry.snapshot_id if path in staying else snapshot.id,
                sequence_number=entry.sequence_number,
                file_sequence_number=entry.file_sequence_number,
                data_file=_data_file(files.url(path), old.record_count, old.file_size_in_bytes, metrics),
            )
    return whole, entries


_METRICS = ("value_counts", "null_value_counts", "lower_bounds", "upper_bounds")


def _data_file(url: str, rows: int, size: int, metrics: Mapping[str, Any]) -> iceberg.DataFile:
    return iceberg.DataFile.from_args(
        content=iceberg.DataFileContent.DATA,
        file_path=url,
        file_format=iceberg.FileFormat.PARQUET,
        partition=Record(),
        record_count=rows,
        file_size_in_bytes=size,
        **metrics,
    )


def _metrics(written: Written, version: Version, schema: Schema) -> dict[str, dict[int, Any]]:
    metrics: dict[str, dict[int, Any]] = {name: {} for name in _METRICS}
    for field in version.fields:
        found = written.statistics.get(field.name, {})
        if "null_count" in found:
            metrics["value_counts"][field.id] = written.file.rows
            metrics["null_value_counts"][field.id] = int(found["null_count"])
        for name, bound in _bounds(field, found):
            metrics[name][field.id] = to_bytes(cast(PrimitiveType, schema.find_type(field.id)), bound)
    return metrics


def _bounds(field: Field, found: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    if "min" not in found or "max" not in found or field.type in ("json", "double"):
        return
    low, high = found["min"], found["max"]
    if field.type != "text":
        parse = _PARSERS.get(field.type, Decimal)
        # A bound is optional, and Python has no year before 1.
        with suppress(ValueError):
            yield from [("lower_bounds", parse(low)), ("upper_bounds", parse(high))]
        return
    yield "lower_bounds", low[:_LONGEST_BOUND]
    if len(high) <= _LONGEST_BOUND:
        yield "upper_bounds", high
    elif (last := ord(high[_LONGEST_BOUND - 1]) + 1) < _FIRST_SURROGATE:
        yield "upper_bounds", high[: _LONGEST_BOUND - 1] + chr(last)


class _TableFiles(FileIO):
    """Gives PyIceberg the table's folder, since its own access to S3 needs pyarrow."""

    def __init__(self, blobs: Blobs, export: str, location: str) -> None:
        super().__init__()
        self.blobs, self.export, self._location = blobs, export, location

    def url(self, path: str) -> str:
        return f"{self._location}/{path}"

    def path(self, url: str) -> str:
        """The table's folder may have been moved since the URL was written."""
        return "/".join(url.split("/")[-2:])

    def new_input(self, location: str) -> "_File":
        return _File(self, location)

    def new_output(self, location: str) -> "_File":
        return _File(self, location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        raise NotImplementedError("Only the sweep deletes a table's files.")


@dataclass
class _File(InputFile, OutputFile):
    files: _TableFiles
    _location: str
    size: int = 0

    @property
    def key(self) -> str:
        return table_prefix(self.files.export) + self.files.path(self._location)

    def __len__(self) -> int:
        return self.size

    def exists(self) -> bool:
        return self.size > 0

    def to_input_file(self) -> InputFile:
        return self

    def open(self, seekable: bool = True) -> io.BytesIO:
        try:
            with self.files.blobs.open(self.key) as stream:
                return io.BytesIO(stream.read())
        except FileNotFoundError:
            raise lost_file_error(self.files.blobs, self.files.export, self.files.path(self._location)) from None

    def create(self, overwrite: bool = False) -> io.BytesIO:
        return _Upload(self)


class _Upload(io.BytesIO):
    def __init__(self, file: _File) -> None:
        super().__init__()
        self._file: _File | None = file

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.size = len(content := self.getvalue())
            file.files.blobs.put(file.key, io.BytesIO(content))
        super().close()
