"""The types for loaders, partitioners and transforms. With `nsexport.testing`, they are all that is public here."""

from nsexport.contexts import (
    DataSource,
    ImportLog,
    ImportSetTable,
    LoadContext,
    NetSuiteClient,
    ParallelJobLoader,
    PartitionContext,
    QueryError,
    Record,
)

__all__ = [
    "DataSource",
    "ImportLog",
    "ImportSetTable",
    "LoadContext",
    "NetSuiteClient",
    "ParallelJobLoader",
    "PartitionContext",
    "QueryError",
    "Record",
]
