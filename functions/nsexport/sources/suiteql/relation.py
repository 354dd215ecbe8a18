from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from nsexport.model.request import Window
from nsexport.model.visibility import Visibility
from nsexport.netsuite import sql
from nsexport.sources.suiteql.motion import Motion

# Some accounts answer a longer list of columns with no rows.
MOST_NAMED_COLUMNS = 100


@dataclass(frozen=True)
class Relation:
    """Holds the rows that an export reads, whether of a table or of the user's own query."""

    # This is what follows FROM, and the name by which its columns are qualified.
    table: str
    qualifier: str
    key: tuple[str, ...]
    # This is False when only the user's word says that the key is unique and never null.
    key_is_sure: bool
    # Of several timestamps, the latest counts.
    timestamps: tuple[str, ...]
    # This is the creation timestamp, where new records are told from edited ones.
    created: str | None = None
    # These conditions pick the record type out of a shared table.
    scope: tuple[str, ...] = ()
    where: str | None = None
    sql_names: Mapping[str, str] = field(default_factory=dict)
    # A star brings every column of a subquery, and not of a table.
    star_is_whole: bool = False
    # Each date or time that is published as text has its true type here.
    dates_as_text: Mapping[str, str] = field(default_factory=dict)
    named_columns: int = 0
    named_tables: tuple[str, ...] = ()
    # Changes to these lines count as their record's. Each is a table, its column with the record's id, and a timestamp.
    lines: tuple[tuple[str, str, str], ...] = ()
    # A column that is not named here is editable.
    motions: Mapping[str, Motion] = field(default_factory=dict)
    # Where a delta reads the rows whole, this column orders them and starts each `_key`, if it is an integer.
    lead: str | None = None
    # A count of these rows is whole only while the role sees all of this.
    visibility: Visibility = field(default_factory=dict)

    def sql_name(self, name: str) -> str:
        return self.sql_names.get(name, name)

    def column(self, name: str) -> str:
        return f"{self.qualifier}.{self.sql_name(name)}"

    def as_published(self, name: str) -> str:
        return sql.iso_text(self.column(name), self.dates_as_text.get(name, "text"))

    @property
    def star(self) -> str:
        return f"{self.qualifier}.*"

    def conditions(self, window: Window) -> list[str]:
        return [*self.scope, *([f"({self.where})"] if self.where else []), *self.within(window)]

    def changed_since(self, instant: datetime) -> str:
        return sql.any_of(sql.at_or_after(self.column(name), instant) for name in self.timestamps)

    def is_parent(self, column: str, window: Window) -> str:
        """Gives the condition that the column names a record which changed in the window, or one of whose lines did."""
        # It is a union, since NetSuite is slow on OR.
        changed = [sql.select([self.column("id")], self.table, replace(self, lines=()).within(window))]
        for table, parent, timestamp in self.lines:
            lines = Relation(table, table, (), key_is_sure=True, timestamps=(timestamp,))
            changed.append(
                sql.select([lines.column(parent)], table, lines.within(window.model_copy(update={"full": False})))
            )
        return f"{column} IN ({' UNION ALL '.join(changed)})"

    def within(self, window: Window) -> list[str]:
        if not self.timestamps:
            return []
        if self.lines and window.start is not None:
            return [self.is_parent(self.column("id"), window)]
        timestamps = [self.column(name) for name in self.timestamps]
        conditions = []
        if window.start is not None:
            no_timestamp = [" AND ".join(f"{timestamp} IS NULL" for timestamp in timestamps)] if window.full else []
            conditions.append(
                sql.any_of([*(sql.at_or_after(timestamp, window.start) for timestamp in timestamps), *no_timestamp])
            )
        if window.end is not None:
            # A new record that is edited past the window's end would be too old to count as new in the next one.
            or_new = []
            if self.created and window.start:
                created = self.column(self.created)
                or_new = [f"{sql.at_or_after(created, window.start)} AND {sql.before(created, window.end)}"]
            for timestamp in timestamps:
                or_null = [f"{timestamp} IS NULL"] if window.full or len(timestamps) > 1 else []
                conditions.append(sql.any_of([sql.before(timestamp, window.end), *or_null, *or_new]))
        return conditions
