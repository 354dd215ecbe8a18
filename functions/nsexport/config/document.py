"""A whole parsed file: the base, and each environment laid over it."""

import re
from collections.abc import Iterable, Iterator

from nsexport.config.checkboxes import shared_checkboxes
from nsexport.config.faults import Fault
from nsexport.config.root import Config
from nsexport.config.tables import SECTIONS, Table, TableReader
from nsexport.model.catalog import table_name, table_names
from nsexport.model.errors import UsageError

_ENVIRONMENT_NAME = re.compile(r"[A-Za-z0-9-]{1,20}")
# An environment must not reach the resources of the base by default.
_NOT_INHERITED = ("stack_name", "bucket", "event_bus", "secret", "glue_database", "table_database")


def parse_config(document: Table, environment: str | None = None) -> Config:
    """Checks every environment, whichever is asked for."""
    base = TableReader()
    configs: dict[str | None, Config | None] = {None: base.config(document, None)}
    faults: list[Fault] = []
    environments = base.table(document.get("environments", {}), "environments") or {}
    for name, value in environments.items():
        path = ("environments", name)
        if not _ENVIRONMENT_NAME.fullmatch(name):
            faults.append(Fault(path, "cannot be part of a stack's name. Use 1 to 20 of A-Z, a-z, 0-9 and -."))
        if (overrides := base.table(value, *path)) is not None:
            reader = TableReader()
            configs[name] = reader.config(_merge(_inherited(document, overrides), overrides), name)
            faults.extend(fault.under(*path) for fault in reader.faults if fault not in base.faults)
    valid = list(filter(None, configs.values()))
    if faults := [*base.faults, *faults, *_collisions(valid), *shared_checkboxes(valid)]:
        raise UsageError("\n".join(map(str, dict.fromkeys(faults))))
    if config := configs.get(environment):
        return config
    known = f"The file has: {', '.join(environments)}." if environments else "Add an [environments.NAME] table."
    raise UsageError(f"There is no environment {environment!r}. {known}")


def _collisions(configs: Iterable[Config]) -> Iterator[Fault]:
    stacks: dict[str, Config] = {}
    folders: dict[tuple[str, str], Config] = {}
    for config in configs:
        path = ("environments", config.environment or "")
        if (twin := stacks.setdefault(config.stack_name.lower(), config)) is not config:
            yield Fault(path, f"would share the stack {twin.stack_name}. Give it an `aws.stack_name` of its own.")
        bucket, prefix = config.aws.bucket, config.aws.prefix
        if bucket and (twin := folders.setdefault((bucket, prefix), config)) is not config:
            yield Fault(
                path,
                f"would share s3://{bucket}/{prefix} with the stack {twin.stack_name}, and each would delete the "
                "other's work files. Give it an `aws.prefix` of its own.",
            )
        yield from _table_collisions(config)


def _table_collisions(config: Config) -> Iterator[Fault]:
    owners: dict[tuple[str | None, str], str] = {}
    files_in, tables_in = config.aws.glue_database, config.aws.table_database
    for section, feeds in (("exports", config.exports), ("listeners", config.listeners)):
        for name, feed in feeds.items():
            wanted = [(files_in, table) for table in table_names(name) if files_in and "files" in feed.to]
            for place in [*wanted, *([(tables_in, table_name(name))] if "table" in feed.to else [])]:
                if twin := owners.get(place):
                    remedy = "Name another `table_database`" if twin == name else "Rename one of them"
                    other = "its own files" if twin == name else twin
                    yield Fault((section, name), f"would share the Glue table {place[1]} with {other}. {remedy}.")
                    break
                owners[place] = name


def _inherited(document: Table, overrides: Table) -> Table:
    inherited = {name: document[name] for name in SECTIONS if name in document}
    if isinstance(inherited.get("aws"), dict):
        inherited["aws"] = _without(inherited["aws"], *_NOT_INHERITED)
    for section in inherited.keys() & {"exports", "listeners", "syncs"}:
        inherited[section] = _each_without_http(inherited[section])
    names_account = isinstance(overrides.get("netsuite"), dict) and "account" in overrides["netsuite"]
    if names_account and isinstance(inherited.get("netsuite"), dict):
        inherited["netsuite"] = _without(inherited["netsuite"], "base_url")
    return inherited


def _each_without_http(tables: object) -> object:
    if not isinstance(tables, dict):
        return tables
    each = {name: _without(table, "http") if isinstance(table, dict) else table for name, table in tables.items()}
    for table in each.values():
        if isinstance(table, dict) and "overrides" in table:
            table["overrides"] = _each_without_http(table["overrides"])
    return each


def _without(table: Table, *keys: str) -> Table:
    return {key: value for key, value in table.items() if key not in keys}


def _merge(base: Table, overrides: Table) -> Table:
    merged = base | overrides
    for key in base.keys() & overrides.keys():
        if isinstance(base[key], dict) and isinstance(overrides[key], dict):
            merged[key] = _merge(base[key], overrides[key])
    return merged
