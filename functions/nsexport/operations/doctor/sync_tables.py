"""The tables of a sync, at one request each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from nsexport.config import Export, Sync
from nsexport.model.errors import RefusedError, ServerFailedError
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite
from nsexport.operations.asking import Asker
from nsexport.operations.doctor.access import access_to
from nsexport.operations.doctor.columns import required_columns
from nsexport.operations.doctor.logins import ROLE
from nsexport.operations.doctor.report import Finding, failed, noted, passed, warned
from nsexport.operations.doctor.tables import own_types, scope_of
from nsexport.pipeline.bookmarks import had_rows
from nsexport.pipeline.steps.absence import may_be_absent

_GRANT = f"give the role View under {ROLE}"
_ENABLE = f"enable its feature under Setup > Company > Enable Features, and {_GRANT}"

# This is a table's first row, which is empty if it has none, or what NetSuite answered instead.
_Answer = dict[str, str] | RefusedError | ServerFailedError


@dataclass
class SyncTables:
    """Sorts a sync's exports by what NetSuite shows of them. The lists of names hold the tables at fault."""

    asker: Asker
    sync: Sync
    exports: Sequence[Export]
    readable: list[Export] = field(default_factory=list)
    with_rows: list[Export] = field(default_factory=list)
    # One row cannot show that a run of these will work.
    doubtful: list[Export] = field(default_factory=list)
    _refused: dict[str, RefusedError] = field(default_factory=dict)
    _absent: list[str] = field(default_factory=list)
    _emptied: list[str] = field(default_factory=list)
    _empty: list[str] = field(default_factory=list)

    def check(self) -> Finding:
        # An override may be there because the star fails.
        starred = {export.record for export in self.exports} - self.sync.overrides.keys()
        names = dict.fromkeys(type_.name for export in self.exports for type_ in own_types(export))
        answers = {name: self.asker.ask(partial(_first_row, name=name, is_starred=name in starred)) for name in names}
        for export in self.exports:
            self._sort(export, answers)
        summary = f"The role may read {len(self.readable):,} of the sync's {len(self.exports):,} tables."
        if self._refused:
            summary += " NetSuite refuses these, which the file names or an earlier run has read."
            remedy = f"Check each one's spelling, {_ENABLE}. To do without it, name it in `exclude`."
            finding = failed("table_refused", summary, remedy, next(iter(self._refused.values())))
            return _about(self._refused, finding)
        if not self.readable:
            return failed("table_refused", summary, f"For each table that you need, {_ENABLE}.")
        return passed(summary)

    def further_findings(self) -> list[tuple[str, Finding]]:
        absent = noted("table_absent", "NetSuite refuses these tables, which fails no run.", f"To have one, {_ENABLE}.")
        emptied = failed(
            "table_empty",
            "These tables had rows and now show none, as when a role has lost a permission.",
            f"For each, {_GRANT}. If it really is empty, set `allow_empty = true` in its `overrides`.",
        )
        empty = warned(
            "table_empty",
            "These tables show no row, which is also how NetSuite answers a role that lacks a permission.",
            f"If one should have rows, {_GRANT}.",
        )
        found = (("absent", self._absent, absent), ("rows", self._emptied, emptied), ("rows", self._empty, empty))
        return [(check, _about(names, finding)) for check, names, finding in found if names]

    def _sort(self, export: Export, answers: dict[str, _Answer]) -> None:
        assert export.record is not None
        state = self.asker.runtime.state_of(export.name)
        # Lines are read by way of their transactions, so they are refused with them.
        for type_ in own_types(export):
            if isinstance(refusal := answers[type_.name], RefusedError):
                if may_be_absent(export, state):
                    self._absent.append(export.record)
                else:
                    self._refused[export.record] = refusal
                return
        self.readable.append(export)
        if not (row := answers[export.record]):
            if not export.allow_empty:
                (self._emptied if had_rows(state.bookmark, export) else self._empty).append(export.record)
        elif isinstance(row, dict):
            self.with_rows.append(export)
        # A reply leaves out a column that is null, as it does one that the table lacks.
        is_plain = isinstance(row, dict) and (not row or row.keys() >= set(required_columns(export)))
        if export.record in self.sync.overrides or not is_plain:
            self.doubtful.append(export)


def _first_row(netsuite: NetSuite, name: str, *, is_starred: bool) -> _Answer:
    type_ = record_type(name)
    columns = [f"{type_.table}.*" if is_starred else "1 AS nsx_found"]
    try:
        rows = netsuite.suiteql(sql.select(columns, type_.table, [*scope_of(type_), "ROWNUM <= 1"])).items
    except (RefusedError, ServerFailedError) as error:
        return error
    return {"nsx_found": "1"} | rows[0] if rows else {}


def _about(names: Iterable[str], finding: Finding) -> Finding:
    return finding.model_copy(update={"tables": [access_to(name) for name in names]})
