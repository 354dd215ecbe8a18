"""The order in which rows without a key are paged, and the conditions that pick a stretch of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nsexport.netsuite import sql
from nsexport.sources.suiteql.motion import Motion
from nsexport.sources.suiteql.relation import Relation
from nsexport.sources.suiteql.schema_notes import SchemaNotes

# A prefix has the values of the leading columns, and stands for all the rows that start with them.
Prefix = Sequence[str | None]

# Integers are indexed and are mostly ids, so they tell the most rows apart.
_RANKS = {"integer": 0, "timestamp": 1, sql.LOCAL: 1, "date": 1, "boolean": 3}
# NetSuite may return a sum as a double, which is exact for the hashes of 90 million rows.
_HASHES = 10**8
# Oracle's TO_CHAR refuses long text of over 4,000 bytes.
_HASHED_CHARACTERS = 1000


@dataclass(frozen=True)
class Ordering:
    """Oracle sorts nulls last. All but integers are sorted as text, which is compared exactly as it is returned."""

    relation: Relation
    types: Mapping[str, str]
    # So many of the leading columns keep their values for as long as a row exists.
    steady: int
    # Rows that agree in all of these columns come out alike.
    is_whole: bool

    @classmethod
    def of(
        cls, relation: Relation, known: SchemaNotes, column_types: Mapping[str, str], *, is_all_named: bool = False
    ) -> "Ordering":
        """Dates are sorted as they are published, so that rows which come out alike lie side by side."""
        declared = {name: type_ for name, type_ in column_types.items() if type_ in sql.DATED}
        types = dict.fromkeys(known.names, "text") | known.types | declared
        motions = {name: relation.motions.get(name, Motion.EDITABLE) for name in known.names}
        ranked = sorted(
            (name for name in known.names if motions[name] is not Motion.CLOCK),
            key=lambda name: (
                name != relation.lead,
                motions[name],
                name not in known.starred,
                _RANKS.get(types[name], 2),
            ),
        )
        steady = sum(motion <= Motion.GROUP for motion in motions.values())
        is_whole = is_all_named and len(ranked) == len(known.names)
        return cls(relation, {name: types[name] for name in ranked}, steady, is_whole)

    @property
    def has_lead(self) -> bool:
        return self.relation.lead is not None and self.types.get(self.relation.lead) == "integer"

    @property
    def expressions(self) -> list[str]:
        columns = [(self.relation.column(name), type_) for name, type_ in self.types.items()]
        return [
            sql.readable(column, type_) if type_ in ("integer", *sql.DATED) else f"TO_CHAR({column})"
            for column, type_ in columns
        ]

    @property
    def row_hash(self) -> str:
        """Each column is hashed by itself, since Oracle cannot join text beyond 4,000 bytes."""
        columns = [(self.relation.column(name), type_) for name, type_ in self.types.items()]
        values = [
            f"TO_CHAR(SUBSTR({column}, 1, {_HASHED_CHARACTERS}))" if type_ == "text" else expression
            for (column, type_), expression in zip(columns, self.expressions, strict=True)
        ]
        joined = " || ',' || ".join(f"ORA_HASH({value})" for value in values)
        return f"MOD(ORA_HASH({joined} || ','), {_HASHES})"

    @property
    def is_hashed_in_part(self) -> str:
        """Gives the condition that a row holds more text than `row_hash` takes in."""
        texts = [self.relation.column(name) for name, type_ in self.types.items() if type_ == "text"]
        return " OR ".join(f"LENGTH({column}) > {_HASHED_CHARACTERS}" for column in texts) or "1 = 0"

    def is_long(self, place: int, items: Sequence[Mapping[str, str]]) -> bool:
        """Tells whether that column holds text in these rows that may be too long to sort by."""
        field = self.relation.sql_name(list(self.types)[place])
        return any(len(item.get(field, "")) > _HASHED_CHARACTERS for item in items)

    def between(self, after: Prefix | None, through: Prefix | None) -> list[str]:
        return [*([self._beyond(after)] if after else []), *(self._up_to(through) if through else [])]

    def starting_with(self, prefix: Prefix) -> list[str]:
        return list(map(_equal, self._terms(prefix)))

    def _beyond(self, prefix: Prefix) -> str:
        terms = self._terms(prefix)
        alternatives = [
            " AND ".join([*map(_equal, terms[:at]), f"({column} > {literal} OR {column} IS NULL)"])
            for at, (column, literal) in enumerate(terms)
            if literal
        ]
        return sql.any_of(alternatives or ["1 = 0"])

    def _up_to(self, prefix: Prefix) -> list[str]:
        column, literal = self._terms(prefix)[0]
        bound = [f"{column} <= {literal}"] if literal else []
        return bound if bound and len(prefix) == 1 else [*bound, sql.unless(self._beyond(prefix))]

    def _terms(self, prefix: Prefix) -> list[tuple[str, str | None]]:
        return [
            (column, None if value is None else sql.literal(value, "integer" if type_ == "integer" else "text"))
            for column, type_, value in zip(self.expressions, self.types.values(), prefix, strict=False)
        ]


def _equal(term: tuple[str, str | None]) -> str:
    return f"{term[0]} = {term[1]}" if term[1] else f"{term[0]} IS NULL"
