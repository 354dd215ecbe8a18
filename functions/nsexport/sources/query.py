"""The `query` source: the user's own SuiteQL, read as a subquery."""

from collections import Counter

from nsexport.config import Export
from nsexport.model.errors import UsageError
from nsexport.netsuite import sql
from nsexport.netsuite.catalog import record_type
from nsexport.netsuite.client import NetSuite
from nsexport.netsuite.metadata import Types, custom_field_types, schema_types
from nsexport.sources.select_list import read_select_list, tables_named, without_quoted_aliases
from nsexport.sources.suiteql.knowledge import Knowledge, merge_types
from nsexport.sources.suiteql.probes import sampled_names, selectable_among
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.tracking import tracking_for

_CUSTOM = "cust"
_ADDED_TO_EVERY_ROW = ("_key", "_op", "_changed_at", "_run")


class QuerySubject:
    takes_every_column = True
    first_questions = ()

    def __init__(self, export: Export, query: str) -> None:
        self._export = export
        self.tracking = tracking_for(export, None)
        query, stand_ins = without_quoted_aliases(query)
        self._select_list = read_select_list(query)
        self._labels = {stand_in: label for label, stand_in in stand_ins.items()}
        self._names = [self._labels.get(name, name) for name in self._select_list.names]
        self.relation = Relation(
            table=f"({query}) q",
            qualifier="q",
            key=export.key or ("id",),
            key_is_sure=False,
            stamps=export.date_field or (),
            sql_names=stand_ins,
            named_columns=len(self._names),
            named_tables=tables_named(query),
        )
        self._check_names()

    def custom_fields(self, netsuite: NetSuite) -> Types | None:
        select_list = self._select_list
        if select_list.starred_tables or any(name.startswith(_CUSTOM) for _, name in select_list.origins.values()):
            return custom_field_types(netsuite, _CUSTOM)
        return {}

    def describe(self, netsuite: NetSuite, known: Knowledge, custom_fields: Types | None) -> Knowledge:
        select_list, relation = self._select_list, self.relation
        schemas: dict[str, Types | None] = {}

        def types_of(table: str, *, with_schema: bool) -> dict[str, str]:
            if with_schema and table not in schemas and sql.is_identifier(table):
                schemas[table] = schema_types(netsuite, table)
            return merge_types(schemas.get(table), custom_fields, record_type(table).column_types)

        types = merge_types(*(types_of(table, with_schema=True) for table in select_list.starred_tables))
        starred = list(types)
        for name in self._names:
            types.pop(name, None)
        for sql_name, (tables, column) in select_list.origins.items():
            name = self._labels.get(sql_name, sql_name)
            ask = name not in self._export.column_types
            found = (types_of(table, with_schema=again).get(column) for again in (False, ask) for table in tables)
            types |= merge_types({name: next(filter(None, found), None)})

        sampled = [] if select_list.is_whole else sampled_names(netsuite, relation)
        sure = dict.fromkeys([*self._names, *relation.key, *relation.stamps, *sampled])
        unselectable = set(known.unselectable) - {*known.names, *sure}
        candidates = [] if select_list.is_whole else [*known.names, *starred, *self._export.column_types]
        doubtful = [
            name for name in dict.fromkeys(candidates) if sql.is_identifier(name) and name not in {*sure, *unselectable}
        ]
        selectable = selectable_among(netsuite, relation, doubtful)
        return Knowledge(
            names=[*sure, *selectable],
            stamps=list(relation.stamps),
            types=merge_types(known.types, types),
            unselectable=sorted(unselectable | (set(doubtful) - set(selectable))),
        )

    def _check_names(self) -> None:
        at = f"exports.{self._export.name}"
        for name, times in Counter(self._names).items():
            if times > 1 or name in _ADDED_TO_EVERY_ROW or name == "links":
                clash = "two columns" if times > 1 else "a column that nsexport or NetSuite adds"
                raise UsageError(f"{at}.query: {name!r} is the name of {clash}. Rename one with AS.")
        if not self._select_list.is_whole:
            return
        named = {
            "key": self.relation.key,
            "date_field": self.relation.stamps,
            "column_types": self._export.column_types,
        }
        for setting, names in named.items():
            if missing := [name for name in names if name not in self._names]:
                raise UsageError(
                    f"{at}.{setting}: the query returns no column named {missing[0]!r}. Select it, or set `{setting}` "
                    f"from those that it does return: {', '.join(map(repr, self._names))}."
                )
