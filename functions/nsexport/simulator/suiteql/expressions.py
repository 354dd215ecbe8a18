"""Translating values and conditions. Whatever is not listed here is refused."""

from typing import TYPE_CHECKING

from sqlglot import exp

from nsexport.simulator.kinds import MOMENTS, Kind
from nsexport.simulator.refusals import unexpected, unsupported
from nsexport.simulator.suiteql import functions
from nsexport.simulator.suiteql.scope import Scope
from nsexport.simulator.suiteql.syntax import is_pseudocolumn
from nsexport.simulator.suiteql.terms import NULL, Term, alternatives, as_text, number_literal, text_literal, unify

if TYPE_CHECKING:
    from nsexport.simulator.suiteql.selects import Translator

MAX_IN_LIST = 1000
_COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_OPERATIONS: dict[type, str] = {exp.Add: "ADD", exp.Sub: "SUBTRACT", exp.Mul: "MULTIPLY", exp.Div: "DIVIDE"}


class Expressions:
    def __init__(self, translator: "Translator", scope: Scope) -> None:
        self._translator = translator
        self._account = translator.account
        self._scope = scope

    def value(self, node: exp.Expr) -> Term:  # noqa: C901  # one flat case for each kind of node
        match node:
            case exp.Column():
                return self._column(node)
            case exp.Literal():
                return text_literal(node.name) if node.is_string else number_literal(node.name)
            case exp.Null():
                return NULL
            case exp.Paren():
                return self.value(node.this)
            case exp.Neg() if node.is_number:
                return number_literal(str(node.to_py()))
            case exp.Neg():
                return functions.calculate("SUBTRACT", number_literal("0"), self.value(node.this))
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                return functions.calculate(_OPERATIONS[type(node)], self.value(node.this), self.value(node.expression))
            case exp.DPipe():
                # SQLite parses only a few levels of nesting, where Oracle takes a chain of any length.
                return functions.concatenate(*map(self.value, node.flatten()))
            case exp.Case():
                return self._case(node)
            case exp.Anonymous():
                return self._call(node, over="")
            case exp.Window() if isinstance(node.this, exp.Anonymous) and not node.args.get("spec"):
                return self._call(node.this, self._over(node))
            case exp.Dot(expression=exp.Anonymous(expressions=[argument])) if node.this.name.upper() == "BUILTIN":
                return self._builtin(node.expression.name.upper(), self.value(argument))
            case exp.Subquery():
                return self._translator.scalar(node, self._scope)
            case exp.CurrentTimestamp() | exp.CurrentDate():
                return self._account.now(node)
        raise unsupported(f"{node.key} is not a value")

    def condition(self, node: exp.Expr) -> str:
        sql = self._test(node)
        return f"(NOT ({sql}))" if node.args.get("negate") else f"({sql})"

    def ordering(self, node: exp.Expr, term: Term) -> str:
        # sqlglot has filled in Oracle's default, by which null is the largest value.
        nulls = "FIRST" if node.args.get("nulls_first") else "LAST"
        return f"{term.sortable} {'DESC' if node.args.get('desc') else 'ASC'} NULLS {nulls}"

    def _test(self, node: exp.Expr) -> str:
        match node:
            case exp.Paren():
                return self.condition(node.this)
            case exp.And() | exp.Or():
                return f" {node.key} ".join(map(self.condition, node.flatten()))
            case exp.Not():
                return f"NOT {self.condition(node.this)}"
            case exp.Is(expression=exp.Null()):
                return f"{self.value(node.this).sql} IS NULL"
            case exp.Between():
                low, high = node.args["low"], node.args["high"]
                return f"{self._compare(node.this, '>=', low)} AND {self._compare(node.this, '<=', high)}"
            case exp.In():
                return self._in(node)
            case exp.Like() | exp.Escape(this=exp.Like()):
                return self._like(node)
            case exp.Exists():
                return f"EXISTS ({self._translator.subquery(node.this, self._scope).limited_sql})"
            case _ if type(node) in _COMPARISONS:
                return self._compare(node.this, _COMPARISONS[type(node)], node.expression)
        raise unsupported(f"{node.key} is not a condition")

    def _column(self, node: exp.Column) -> Term:
        if is_pseudocolumn(node, "SESSIONTIMEZONE"):
            return text_literal(self._account.zone_name)
        if is_pseudocolumn(node, "ROWNUM") and self._scope.rownum:
            return self._scope.rownum
        return self._scope.column(node.table.lower(), node.name.lower())

    def _checked(self, node: exp.Expr) -> Term:
        term = self.value(node)
        can_overflow = term.kind is Kind.INTEGER and node.find(exp.Add, exp.Sub, exp.Mul)
        return Term(f"exact_integer({term.sql})", Kind.INTEGER) if can_overflow else term

    def _compared(self, subject: exp.Expr, others: list[exp.Expr]) -> list[Term]:
        first, *rest = map(self._checked, [subject, *others])
        # A status reads `B`, yet also matches `SalesOrd:B`.
        if first.criteria_sql and any(":" in (term.literal or "") for term in rest):
            first = Term(first.criteria_sql, Kind.TEXT)
        return unify([first, *rest])

    def _compare(self, left: exp.Expr, operator: str, right: exp.Expr) -> str:
        first, second = self._compared(left, [right])
        return f"{first.sortable} {operator} {second.sql}"

    def _in(self, node: exp.In) -> str:
        if query := node.args.get("query"):
            relation = self._translator.subquery(query, self._scope)
            subject, member = unify([self.value(node.this), relation.only_column])
            return f"{subject.sql} IN (SELECT {member.sql} FROM ({relation.limited_sql}))"
        if not 1 <= len(node.expressions) <= MAX_IN_LIST:
            raise unsupported(f"IN takes 1 to {MAX_IN_LIST} values")
        subject, *members = self._compared(node.this, node.expressions)
        return f"{subject.sql} IN ({', '.join(member.sql for member in members)})"

    def _like(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Escape):
            negation = "NOT " if node.this.args.get("negate") else ""
            return f"{negation}{self._like(node.this)} ESCAPE {self.value(node.expression).sql}"
        return f"{as_text(self.value(node.this)).sql} LIKE {as_text(self.value(node.expression)).sql}"

    def _case(self, node: exp.Case) -> Term:
        branches = node.args["ifs"]
        tests = [self._compare(node.this, "=", b.this) if node.this else self.condition(b.this) for b in branches]
        outcomes = [*(branch.args["true"] for branch in branches), node.args.get("default") or exp.Null()]
        *results, default = alternatives([self.value(outcome) for outcome in outcomes])
        whens = " ".join(f"WHEN {test} THEN {result.sql}" for test, result in zip(tests, results, strict=True))
        return Term(f"CASE {whens} ELSE {default.sql} END", default.kind)

    def _call(self, node: exp.Anonymous, over: str) -> Term:
        name = node.name.upper()
        match node.expressions:
            case [] if name in functions.RANKINGS and over:
                return Term(f"{name}(){over}", Kind.INTEGER)
            case [exp.Star()] if name == "COUNT" and not self._account.faults.refuse_count_star:
                return Term(f"COUNT(*){over}", Kind.INTEGER)
            case [exp.Distinct(expressions=[argument])] | [argument] if name in functions.AGGREGATES:
                distinct = isinstance(node.expressions[0], exp.Distinct)
                return functions.aggregate(name, self.value(argument), distinct=distinct, over=over)
        if over:
            raise unsupported(f"unknown window function {name}")
        arguments = [self.value(argument) for argument in node.expressions]
        is_bad_conversion = name == "TO_CHAR" and len(arguments) == 2 and arguments[0].kind not in (*MOMENTS, None)
        if is_bad_conversion and self._account.faults.bad_conversion_is_500:
            raise unexpected()
        return functions.call(name, arguments)

    def _over(self, node: exp.Window) -> str:
        clauses = []
        if partition := node.args.get("partition_by"):
            clauses.append("PARTITION BY " + ", ".join(self.value(part).sql for part in partition))
        if order := node.args.get("order"):
            clauses.append("ORDER BY " + ", ".join(self.ordering(o, self.value(o.this)) for o in order.expressions))
        return f" OVER ({' '.join(clauses)})"

    def _builtin(self, name: str, term: Term) -> Term:
        if name == "DF":
            return self._account.label(term)
        if name == "CF":
            return Term(term.criteria_sql, Kind.TEXT) if term.criteria_sql else term
        raise unsupported(f"unknown function BUILTIN.{name}")
