"""Turns the tables that one environment sees into a Config, and notes every fault on the way."""

from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from nsexport.config.aws import Aws
from nsexport.config.conflicts import MODE_OF_KEY, find_conflicts
from nsexport.config.console import Console
from nsexport.config.export import Export
from nsexport.config.faults import NOT_A_TABLE, Fault, faults_of, unknown_key
from nsexport.config.feed import Feed
from nsexport.config.http import Http
from nsexport.config.jobs import Jobs
from nsexport.config.listener import Listener
from nsexport.config.netsuite import NetSuite
from nsexport.config.renaming import renaming_faults
from nsexport.config.root import Config
from nsexport.config.section import Section, fold_case
from nsexport.config.sync import EXPORT_DEFAULTS, PASSED_ON, Sync
from nsexport.config.table_sets import NEVER_ABSENT
from nsexport.registry import SOURCES

Table = dict[str, Any]
_S = TypeVar("_S", bound=Section)
_F = TypeVar("_F", bound=Feed)

SECTIONS = ("netsuite", "aws", "jobs", "syncs", "exports", "listeners", "console")

SYNC_KEYS = (*(key for key in Sync.model_fields if key != "name"), *PASSED_ON)
_NO_HTTP = (
    'is missing, and `to` names "http". Add http = { url = "https://...", secret = "NAME" }. '
    "An environment needs its own, so that a sandbox never posts to production."
)
_NOUNS = {"exports": "an export", "listeners": "a listener", "syncs": "a sync"}


def keys_of(model: type[Feed]) -> tuple[str, ...]:
    keys = dict.fromkeys([*model.model_fields, *(SOURCES if model is Export else ()), *Jobs.model_fields])
    return tuple(key for key in keys if key not in ("name", "jobs", "sync", "is_optional"))


def _is_left_out(table: object) -> bool:
    return isinstance(table, dict) and table.get("enabled") is False


class TableReader:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._names: dict[str, tuple[str, str]] = {}

    def config(self, document: Table, environment: str | None) -> Config | None:
        """Returns None when there are faults."""
        self._known(document, SECTIONS if environment else (*SECTIONS, "environments"))
        netsuite = self._section(NetSuite, document, "netsuite")
        aws = self._section(Aws, document, "aws")
        jobs = self._section(Jobs, document, "jobs")
        exports = self._feeds(Export, document, "exports", jobs or Jobs())
        listeners = self._feeds(Listener, document, "listeners", jobs or Jobs())
        syncs = self._syncs(document, exports, jobs or Jobs())
        has_console = "console" in document and not _is_left_out(document["console"])
        console = self._section(Console, document, "console") if has_console else None
        if console and not (console.viewers or console.operators):
            self.faults.append(Fault(("console",), "lets nobody in. Name some `viewers` or `operators`."))
        self.faults.extend(renaming_faults([*exports.values(), *listeners.values()], syncs))
        if self.faults or not (netsuite and aws and jobs):
            return None
        # Each part has been validated.
        return Config.model_construct(
            netsuite=netsuite,
            aws=aws,
            jobs=jobs,
            exports=exports,
            syncs=syncs,
            listeners=listeners,
            console=console,
            environment=environment,
        )

    def table(self, value: object, *path: str) -> Table | None:
        if isinstance(value, dict):
            return value
        self.faults.append(Fault(path, NOT_A_TABLE))
        return None

    def _section(self, model: type[_S], document: Table, name: str) -> _S | None:
        table = self.table(document.get(name, {}), name)
        return None if table is None else self._validate(model, self._known(table, model.model_fields, name), name)

    def _feeds(self, model: type[_F], document: Table, section: str, defaults: Jobs) -> dict[str, _F]:
        feeds = {}
        for name, value in (self.table(document.get(section, {}), section) or {}).items():
            if not _is_left_out(value):
                self._claim(section, name)
            table = self.table(value, section, name)
            if table is not None and (feed := self._feed(model, table, defaults, section, name)) and feed.enabled:
                feeds[name] = feed
        return feeds

    def _syncs(self, document: Table, exports: dict[str, Export], defaults: Jobs) -> dict[str, Sync]:
        """Adds each sync's exports to `exports`."""
        syncs, tables = {}, self.table(document.get("syncs", {}), "syncs") or {}
        for name, value in tables.items():
            if not _is_left_out(value):
                self._claim("syncs", name)
        for name, value in tables.items():
            if (table := self.table(value, "syncs", name)) is None:
                continue
            own = self._known(table, SYNC_KEYS, "syncs", name)
            passed_on = {key: own.pop(key) for key in PASSED_ON if key in own}
            if (sync := self._validate(Sync, own | {"name": name}, "syncs", name)) is None:
                continue
            if faults := [*sync.faults(), *(self._collisions(sync, exports) if sync.enabled else ())]:
                self.faults.extend(fault.under("syncs", name) for fault in faults)
                continue
            if sync.enabled:
                syncs[name] = sync
            for export, record in sync.exports.items():
                if (found := self._export_of(sync, export, record, passed_on, defaults)) and sync.enabled:
                    exports[export] = found
        return syncs

    def _collisions(self, sync: Sync, exports: dict[str, Export]) -> Iterator[Fault]:
        owners = {name.lower(): f"syncs.{one.sync}" for name, one in exports.items() if one.sync}
        owners |= {folded: ".".join(path) for folded, path in self._names.items()}
        for name, record in sync.exports.items():
            if owner := owners.get(name.lower()):
                yield Fault(
                    (),
                    f"its table {record!r} would be exported as {name!r}, and {owner} has that name. Give the sync a "
                    f'`prefix`, such as prefix = "{sync.prefix or "ns"}_", or name the table in `exclude`.',
                )

    def _export_of(self, sync: Sync, name: str, record: str, passed_on: Table, defaults: Jobs) -> Export | None:
        overrides, reader = sync.overrides.get(record, {}), TableReader()
        mode = fold_case((EXPORT_DEFAULTS | overrides)["mode"])
        table = EXPORT_DEFAULTS | {key: value for key, value in passed_on.items() if MODE_OF_KEY.get(key, mode) == mode}
        table |= {} if sync.earlier_prefix is None else {"renamed_from": sync.earlier_prefix + record}
        export = reader._feed(Export, table | overrides | {"record": record}, defaults, "exports", name)
        for (_, _, *keys), message in reader.faults:
            # A fault is told of the place where the person wrote the key.
            if not keys:
                place = ["prefix" if sync.prefix else "tables"]
            elif keys[0] in passed_on and keys[0] not in overrides:
                place = keys
            else:
                place = ["overrides", record, *keys]
            self.faults.append(Fault(("syncs", sync.name, *place), message))
        shared = {"sync": sync.name, "schedule": sync.schedule, "timezone": sync.timezone}
        return export and export.model_copy(
            update=shared | {"is_optional": record not in (*sync.tables, *NEVER_ABSENT)}
        )

    def _claim(self, section: str, name: str) -> None:
        twin_section, twin = self._names.setdefault(name.lower(), (section, name))
        if twin != name:
            message = f"differs from {twin!r} only in case, so the two could share a folder. Rename one."
            self.faults.append(Fault((section, name), message))
        elif twin_section != section:
            message = f"is also the name of {_NOUNS[twin_section]}, so the two would share a folder. Rename one."
            self.faults.append(Fault((section, name), message))

    def _feed(self, model: type[_F], table: Table, defaults: Jobs, section: str, name: str) -> _F | None:
        path = (section, name)
        own = self._known(table, keys_of(model), *path)
        overrides = {key: own.pop(key) for key in Jobs.model_fields if key in own}
        jobs = self._validate(Jobs, dict(defaults) | overrides, *path)
        if section == "exports":
            self.faults.extend(fault.under(*path) for fault in find_conflicts(own))
        if isinstance(own.get("http"), dict):
            own["http"] = self._known(own["http"], Http.model_fields, *path, "http")
        feed = self._validate(model, own | {"name": name, "jobs": jobs or defaults}, *path)
        if feed and "http" in feed.to and feed.http is None:
            self.faults.append(Fault((*path, "http"), _NO_HTTP))
        return feed

    def _known(self, table: Table, keys: Collection[str], *path: str) -> Table:
        self.faults.extend(unknown_key(key, keys).under(*path) for key in table if key not in keys)
        return {key: value for key, value in table.items() if key in keys}

    def _validate(self, model: type[_S], values: Table, *path: str) -> _S | None:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            for fault in faults_of(error):
                # A feed's name is its heading, not a key.
                self.faults.append(Fault(path, fault.message) if fault.path == ("name",) else fault.under(*path))
            return None
