"""Rewrites that a query needs before it can be read as a subquery. They go by its words, as it may not parse."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from nsexport.config.suiteql_words import SET_OPERATORS, join_words, split_words

# A part that is used twice is written out twice, so a chain of them doubles at each link.
_MOST_WORDS = 100_000
_DEEPEST = 50
_NAME = re.compile(r'[A-Za-z_][\w$#]*|"[^"]+"')
_AFTER_FROM = SET_OPERATORS | {"SELECT", "WHERE", "GROUP", "HAVING", "ORDER", "FETCH", "START", "CONNECT"}
_JOINING = {"ON", "USING", "JOIN", "INNER", "OUTER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL"}
_NO_ALIAS = _AFTER_FROM | _JOINING | {"END", "NULL"}
_NO_TABLE_ALIAS = _NO_ALIAS | {"PIVOT", "UNPIVOT", "PARTITION"}
# Within FROM, a table follows each of these. OJ opens ODBC's outer join.
_BEFORE_TABLE = frozenset({"FROM", ",", "APPLY", "LATERAL", "ONLY", "OJ"})
# After one of these, a name belongs to the expression.
_OPERATOR_WORDS = frozenset(
    {"AND", "OR", "NOT", "IS", "LIKE", "WHEN", "THEN", "ELSE", "CASE", "PRIOR", "DISTINCT", "CONNECT_BY_ROOT"}
)
# These words are spelt like columns, and are none.
_BARE_VALUES = frozenset(
    {"SYSDATE", "SYSTIMESTAMP", "CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "SESSIONTIMEZONE", "DBTIMEZONE"}
    | {"NULL", "TRUE", "FALSE", "ROWNUM", "ROWID", "CURRENT_USER", "CONNECT_BY_ISLEAF", "CONNECT_BY_ISCYCLE"}
)

Words = list[str]


def without_with(query: str) -> str:
    """NetSuite does not support WITH, so each use of one of its parts becomes a subquery. Raises ValueError."""
    if "with" not in query.lower():
        return query
    return join_words(_inlined(split_words(query), {}, 0))


def with_all_named(query: str) -> str:
    """An outer query cannot refer to an expression with no name, so each gets the one that NetSuite would give it."""
    words = split_words(query)
    items = list(_select_items(words))
    taken = {_key(words[end - 1]) for _, end in items}
    names = (name for number in count(1) if (name := f"expr{number}") not in taken)
    # Outside a hierarchy, LEVEL can only be a table's column.
    values = _BARE_VALUES | ({"LEVEL"} if "CONNECT" in map(str.upper, words) else set())
    pieces, copied_to = [], 0
    for start, end in items:
        item = words[start:end]
        is_path = set(item[1::2]) <= {"."} and all(word == "*" or _NAME.fullmatch(word) for word in item[::2])
        is_column = is_path and not (len(item) == 1 and item[0].upper() in values)
        if not (is_column or _alias_length(item)):
            pieces += [*words[copied_to:end], "AS", next(names)]
            copied_to = end
    return join_words([*pieces, *words[copied_to:]]) if pieces else query


def _inlined(words: Sequence[str], parts: Mapping[str, Words | None], depth: int, *, is_in_from: bool = False) -> Words:
    """`words` is a query, or what lies between two parentheses. A part that is None is still being defined.

    Parentheses that stand for a table hold a query or a join, so their words begin within FROM.
    """
    if depth > _DEEPEST:
        raise ValueError(f"is nested more than {_DEEPEST} levels deep. Simplify it.")
    at, parts = _read_parts(words, parts, depth)
    result: Words = []
    # EXTRACT and TRIM have a FROM too, and no SELECT before it.
    has_select = False
    while at < len(words):
        word, before, following = words[at], words[at - 1].upper() if at else "", _word_at(words, at + 1)
        is_table = before == "JOIN" or (is_in_from and (not at or before in _BEFORE_TABLE))
        if word == "(":
            end = _closing(words, at)
            result += ["(", *_inlined(words[at + 1 : end], parts, depth + 1, is_in_from=is_table), ")"]
            at = end
        elif is_table and _key(word) in parts and following != ".":
            if (body := parts[_key(word)]) is None:
                raise ValueError(f"has a part, {word}, that refers to itself. Use CONNECT BY instead.")
            has_alias = _NAME.fullmatch(following) and following.upper() not in _NO_TABLE_ALIAS
            result += ["(", *body, ")", *([] if has_alias else [word])]
        else:
            if before != ".":
                has_select |= word.upper() == "SELECT"
                is_in_from = (has_select and word.upper() == "FROM") or (is_in_from and word.upper() not in _AFTER_FROM)
            result.append(word)
        if len(result) > _MOST_WORDS:
            raise ValueError(f"has over {_MOST_WORDS:,} words once the parts of WITH are written out. Simplify it.")
        at += 1
    return result


def _read_parts(
    words: Sequence[str], outer: Mapping[str, Words | None], depth: int
) -> tuple[int, dict[str, Words | None]]:
    """Returns where the query proper starts, and the parts that it can see."""
    parts, at = dict(outer), 0
    while _word_at(words, at).upper() == ("," if at else "WITH"):
        name, at, columns = _word_at(words, at + 1), at + 2, []
        if _word_at(words, at) == "(":
            columns, at = list(words[at + 1 : _closing(words, at) : 2]), _closing(words, at) + 1
        if not _NAME.fullmatch(name) or [_word_at(words, at).upper(), _word_at(words, at + 1)] != ["AS", "("]:
            raise ValueError("has a WITH that is not of the form WITH name AS (SELECT ...). Correct it.")
        end = _closing(words, at + 1)
        body = words[at + 2 : end]
        # Only a union can be recursive. Any other part that shares a table's name reads that table.
        may_recur = any(word.upper() == "UNION" for word in body) and bool(columns)
        inlined = _inlined(body, parts | ({_key(name): None} if may_recur else {}), depth + 1)
        parts[_key(name)], at = _renamed(inlined, columns, name) if columns else inlined, end + 1
    return at, parts


def _renamed(words: Words, columns: Sequence[str], part: str) -> Words:
    items = list(_select_items(words))
    if len(items) != len(columns) or any(words[end - 1] == "*" for _, end in items):
        raise ValueError(f"lists other columns for {part} than it selects. Name each with AS, and drop the list.")
    pieces, copied_to = [], 0
    for (start, end), column in zip(items, columns, strict=True):
        pieces += [*words[copied_to : end - _alias_length(words[start:end])], "AS", column]
        copied_to = end
    return [*pieces, *words[copied_to:]]


def _select_items(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    at = next((at for at, word in enumerate(words) if word.upper() == "SELECT"), len(words)) + 1
    at += _word_at(words, at).upper() in ("DISTINCT", "UNIQUE", "ALL")
    if _word_at(words, at).upper() == "TOP" and _word_at(words, at + 1).isdigit():
        at += 2
    start = at
    while at < len(words):
        if words[at] == "," or (words[at].upper() == "FROM" and words[at - 1] != "."):
            if at > start:
                yield start, at
            if words[at] != ",":
                return
            start = at + 1
        at = (_closing(words, at) if words[at] == "(" else at) + 1


def _alias_length(item: Sequence[str]) -> int:
    if len(item) < 2 or not _NAME.fullmatch(item[-1]):
        return 0
    if item[-2].upper() == "AS":
        return 2
    # The last word of INTERVAL '1' DAY is its unit.
    if len(item) > 2 and item[-3].upper() == "INTERVAL" and item[-2].startswith("'"):
        return 0
    ends_value = item[-2] == ")" or item[-2][-1] in "'\"_" or item[-2][-1].isalnum()
    return int(ends_value and item[-2].upper() not in _OPERATOR_WORDS and item[-1].upper() not in _NO_ALIAS)


def _closing(words: Sequence[str], opening: int) -> int:
    depth = 0
    for at in range(opening, len(words)):
        if not (depth := depth + (words[at] == "(") - (words[at] == ")")):
            return at
    raise ValueError("has a ( that is never closed. Balance the parentheses.")


def _word_at(words: Sequence[str], at: int) -> str:
    return words[at] if at < len(words) else ""


def _key(name: str) -> str:
    return name.strip('"').lower()
