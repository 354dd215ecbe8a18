"""The catalog of a stack's Iceberg tables. It has the layout of Iceberg's Glue catalog, so engines can open it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import TYPE_CHECKING

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from nsexport.model.catalog import CatalogColumn, Pointer
from nsexport.model.errors import NsexportError, TransientError

if TYPE_CHECKING:
    from mypy_boto3_glue import GlueClient
    from mypy_boto3_glue.type_defs import ColumnTypeDef, TableInputTypeDef, TableTypeDef

_GLUE_TYPES = {"long": "bigint", "timestamptz": "timestamp"}
# Glue sends these with the status 400, like its refusals.
_PASSING = (
    "ConcurrentModificationException",
    "InternalServiceException",
    "OperationTimeoutException",
    "ResourceNotReadyException",
    "ThrottlingException",
)


class GlueTables:
    def __init__(self, client: GlueClient, database: str) -> None:
        self._client, self._database, self._errors = client, database, client.exceptions

    def find(self, name: str) -> Pointer | None:
        with self._explained(name):
            return _pointer(self._get(name))

    def swap(self, name: str, before: Pointer | None, location: str, columns: Sequence[CatalogColumn]) -> bool:
        errors = self._errors
        with self._explained(name):
            # A table that was dropped and made again counts its versions anew, so the location is compared too.
            if _pointer(found := self._get(name)) != before:
                return False
            try:
                self._put(_entry(name, location, columns, found), before)
            except (
                errors.AlreadyExistsException,
                errors.ConcurrentModificationException,
                errors.EntityNotFoundException,
            ):
                # botocore repeats a call whose reply was lost, so the rival may have been this very swap.
                return (now := _pointer(self._get(name))) is not None and now.location == location
        return True

    def drop(self, name: str) -> None:
        with self._explained(name), suppress(self._errors.EntityNotFoundException):
            self._client.delete_table(DatabaseName=self._database, Name=name)

    def _get(self, name: str) -> TableTypeDef | None:
        with suppress(self._errors.EntityNotFoundException):
            return self._client.get_table(DatabaseName=self._database, Name=name)["Table"]
        # Glue has one error code for a missing table and a missing database.
        try:
            self._client.get_database(Name=self._database)
        except self._errors.EntityNotFoundException:
            raise NsexportError(
                f"The Glue database {self._database} does not exist in {self._client.meta.region_name}. Create it "
                "there, or correct `table_database` under [aws] and run `cdk deploy`."
            ) from None
        return None

    def _put(self, entry: TableInputTypeDef, before: Pointer | None) -> None:
        if before is None:
            self._client.create_table(DatabaseName=self._database, TableInput=entry)
        else:
            # Glue would keep a version for each commit, and refuse all updates once it holds its quota of them.
            self._client.update_table(
                DatabaseName=self._database, TableInput=entry, VersionId=before.revision, SkipArchive=True
            )

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        table = f"{self._database}.{name}"
        try:
            yield
        except ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            if error.response["Error"]["Code"] in _PASSING or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise TransientError(f"Glue could not serve the table {table}: {error}\nTry again later.") from error
            raise NsexportError(
                f"Glue refused a call for the table {table}: {error}\nCheck that the caller has the permissions in "
                "docs/reference/cli.md, and that no Lake Formation setting or catalog policy shuts it out."
            ) from error
        except (BotoCoreError, ResponseParserError) as error:
            raise TransientError(f"Glue did not answer for the table {table}: {error}\nTry again later.") from error


def _pointer(table: TableTypeDef | None) -> Pointer | None:
    if table is None:
        return None
    parameters = table.get("Parameters", {})
    is_iceberg = parameters.get("table_type", "").upper() == "ICEBERG"
    return Pointer(parameters.get("metadata_location", "") if is_iceberg else "", table["VersionId"])


def _entry(name: str, location: str, columns: Sequence[CatalogColumn], found: TableTypeDef | None) -> TableInputTypeDef:
    """An update replaces the whole entry, so this repeats what others have written in it."""
    parameters = dict(found.get("Parameters", {})) if found else {}
    if previous := parameters.get("metadata_location"):
        parameters["previous_metadata_location"] = previous
    earlier = found.get("StorageDescriptor", {}).get("Columns", []) if found else []
    comments = {column["Name"]: column.get("Comment") for column in earlier}
    entry: TableInputTypeDef = {
        "Name": name,
        "TableType": "EXTERNAL_TABLE",
        "Parameters": parameters | {"table_type": "ICEBERG", "metadata_location": location},
        "StorageDescriptor": {
            "Location": location.rsplit("/", 2)[0],
            "Columns": [_column(column, comments.get(column.name)) for column in columns],
        },
        # Athena cannot read a table that lacks the list, even if it would be empty.
        "PartitionKeys": [],
    }
    for key in ("Description", "Owner"):
        if found and found.get(key):
            entry[key] = found[key]
    return entry


def _column(column: CatalogColumn, comment: str | None) -> ColumnTypeDef:
    described: ColumnTypeDef = {
        "Name": column.name,
        "Type": _GLUE_TYPES.get(column.type, column.type.replace(" ", "")),
        "Parameters": {
            "iceberg.field.id": str(column.id),
            "iceberg.field.optional": "true",
            "iceberg.field.current": "true",
        },
    }
    if comment:
        described["Comment"] = comment
    return described
