"""Parsing SuiteQL, and refusing the syntax that NetSuite lacks."""

from functools import lru_cache
from typing import ClassVar

from sqlglot import TokenType, exp
from sqlglot.dialects.oracle import Oracle
from sqlglot.errors import SqlglotError

from nsexport.simulator.refusals import unsupported

UNLIMITED = 2**62
_FOREIGN_TOKENS = {TokenType.LIMIT, TokenType.SEMICOLON, TokenType.L_BRACKET, TokenType.WITH, TokenType.JOIN_MARKER}


class _Parser(Oracle.parser_class):  # type: ignore[valid-type,misc]  # sqlglot's metaclass sets the attribute
    """Leaves every call as it was written, where sqlglot would accept and rewrite other dialects' functions."""

    FUNCTIONS: ClassVar[dict[str, object]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, object]] = {}


@lru_cache(maxsize=512)
def parse(query: str) -> exp.Query:
    """The tree is shared between requests, so it must not be changed."""
    dialect = Oracle()
    try:
        tokens = dialect.tokenize(query)
        if not tokens or tokens[0].token_type not in (TokenType.SELECT, TokenType.L_PAREN):
            raise unsupported("only SELECT is allowed")
        if foreign := [token.text for token in tokens if token.token_type in _FOREIGN_TOKENS]:
            raise unsupported(f"'{foreign[0]}' is not SuiteQL")
        [tree] = _Parser(dialect=dialect).parse(tokens, query)
    except SqlglotError:
        raise unsupported("syntax error") from None
    if not isinstance(tree, exp.Query):
        raise unsupported("only SELECT is allowed")
    return tree


def is_pseudocolumn(node: exp.Expr, name: str) -> bool:
    return isinstance(node, exp.Column) and not node.table and node.name.upper() == name


def conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest() if isinstance(condition, exp.Paren) else condition
    if isinstance(condition, exp.And):
        return [*conjuncts(condition.this), *conjuncts(condition.expression)]
    return [condition]


def is_keyset_page(query: exp.Expr) -> bool:
    order, where = query.args.get("order"), query.args.get("where")
    if not order or not where:
        return False
    return any(bound.this == order.expressions[0].this for bound in where.find_all(exp.GT, exp.GTE))


def rownum_limit(condition: exp.Expr) -> int | None:
    """Returns how many rows a test of ROWNUM lets through. One that the first row fails lets none through."""
    if not isinstance(condition, exp.Binary) or not is_pseudocolumn(condition.this, "ROWNUM"):
        return None
    if not condition.expression.is_int:
        raise unsupported("ROWNUM must be compared with a whole number")
    bound = int(condition.expression.to_py())
    limits: dict[type, int] = {
        exp.LTE: max(bound, 0),
        exp.LT: max(bound - 1, 0),
        exp.EQ: int(bound == 1),
        exp.GT: UNLIMITED if bound < 1 else 0,
        exp.GTE: UNLIMITED if bound <= 1 else 0,
    }
    return limits.get(type(condition))


def fetch_limit(query: exp.Expr) -> int:
    """Returns the bound of FETCH FIRST or TOP. NetSuite ignores OFFSET."""
    clause = query.args.get("limit")
    if clause is None:
        return UNLIMITED
    count = clause.args.get("count") or clause.expression or exp.Literal.number(1)
    if not count.is_int:
        raise unsupported("FETCH FIRST needs a whole number")
    return max(int(count.to_py()), 0)
