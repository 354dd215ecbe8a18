"""The `query` source: the user's own SuiteQL, read as a subquery."""

from collections import Counter
from collections.abc import Callable, Mapping

from nsexport.config import Export
from nsexport.config.suiteql_with import with_all_named, without_with
from nsexport.model.errors import UsageError
from nsexport.model.rows import ADDED_FIELDS
from nsexport.netsuite.catalog import RecordType, record_type
from nsexport.netsuite.metadata import CustomFields, Types
from nsexport.sources.query_motion import motions_of_query
from nsexport.sources.query_types import types_of_query
from nsexport.sources.select_list import read_select_list, tables_named, without_quoted_aliases
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.suiteql.schema_notes import Expectation, merge_types
from nsexport.sources.tracking import tracking_for


class QuerySelectable:
    takes_every_column = True

    def __init__(self, export: Export, query: str) -> None:
        self._export = export
        self.tracking = tracking_for(export, None)
        self._query, stand_ins = without_quoted_aliases(with_all_named(without_with(query)))
        select_list = read_select_list(self._query)
        self._labels = {stand_in: label for label, stand_in in stand_ins.items()}
        self.named = [self._labels.get(name, name) for name in select_list.names]
        self.is_all_named = select_list.is_whole
        # Rows that are read whole each time need no key.
        needs_key = export.mode not in ("all", "limit")
        may_have_id = needs_key or "id" in self.named or not self.is_all_named
        self.relation = Relation(
            table=f"({self._query}) q",
            qualifier="q",
            key=export.key or (("id",) if may_have_id else ()),
            key_is_sure=False,
            timestamps=export.date_field or (),
            sql_names=stand_ins,
            star_is_whole=True,
            named_columns=len(self.named),
            named_tables=tables_named(self._query),
            motions={self._labels.get(name, name): motion for name, motion in motions_of_query(self._query).items()},
        )
        self._check_names()

    @property
    def custom_field_owners(self) -> list[RecordType]:
        tables = [record_type(table) for table in self.relation.named_tables]
        text = self._query.lower()
        return [one for one in tables if one.custom_prefix and (not self.is_all_named or one.custom_prefix in text)]

    def schemas_needed(self, custom_fields: CustomFields | None) -> list[str]:
        expected = self.expect(custom_fields, {})
        typed = merge_types(expected.listed, expected.defined, self._export.column_types)
        if self.is_all_named and all(name in typed for name in self.named):
            return []
        return [table for table in self.relation.named_tables if record_type(table).has_schema]

    def expect(self, custom_fields: CustomFields | None, schemas: Mapping[str, Types | None]) -> Expectation:
        def listed_in(table: str) -> Mapping[str, str]:
            return record_type(table).column_types

        def defined_in(table: str) -> Mapping[str, str]:
            prefix, types = record_type(table).custom_prefix, custom_fields.types if custom_fields else {}
            own = {name: type_ for name, type_ in types.items() if prefix and name.startswith(prefix)}
            return merge_types(own, listed_in(table))

        listed, defined = self._trace(listed_in), self._trace(defined_in)
        unstarred = {name for table in self.relation.named_tables for name in record_type(table).unstarred}
        candidates = custom_fields.candidates if custom_fields else []
        return Expectation(
            defined={name: type_ for name, type_ in defined.items() if listed.get(name) != type_},
            listed=listed,
            hinted=self._trace(lambda table: merge_types(schemas.get(table), defined_in(table))),
            custom=[name for name in candidates if name in defined],
            standard=[name for name in listed if name not in unstarred],
        )

    def _trace(self, types_of: Callable[[str], Mapping[str, str]]) -> dict[str, str]:
        return {self._labels.get(name, name): type_ for name, type_ in types_of_query(self._query, types_of).items()}

    def _check_names(self) -> None:
        at = f"exports.{self._export.name}"
        for name, times in Counter(self.named).items():
            if times > 1 or name in ADDED_FIELDS or name == "links":
                clash = "two columns" if times > 1 else "a column that nsexport or NetSuite adds"
                raise UsageError(f"{at}.query: {name!r} is the name of {clash}. Rename one with AS.")
        if not self.is_all_named:
            return
        named = {
            "key": self.relation.key,
            "date_field": self.relation.timestamps,
            "column_types": self._export.column_types,
        }
        for setting, names in named.items():
            if missing := [name for name in names if name not in self.named]:
                raise UsageError(
                    f"{at}.{setting}: the query returns no column named {missing[0]!r}. Select it, or set `{setting}` "
                    f"from those that it does return: {', '.join(map(repr, self.named))}."
                )
