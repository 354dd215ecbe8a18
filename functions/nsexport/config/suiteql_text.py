"""SuiteQL as people paste it, made safe to wrap in parentheses. What cannot be is a ValueError with a remedy."""

from itertools import pairwise

from nsexport.config.suiteql_with import without_with
from nsexport.config.suiteql_words import SET_OPERATORS, join_words, split_words

_NOT_IN_A_CONDITION = SET_OPERATORS | {"SELECT", "GROUP", "HAVING", "FETCH"}
_SEVERAL_STATEMENTS = "has several statements. Keep one, and give each of the others an export of its own."


def clean_query(text: str) -> str:
    words = _statement(text)
    first = next((word.upper() for word in words if word != "("), "")
    if not words:
        raise ValueError("is empty. Write a SELECT statement.")
    if first not in ("SELECT", "WITH"):
        raise ValueError("is not a SELECT statement. Start it with SELECT.")
    outer = _outer_words(words)
    if outer.count("SELECT") > 1 + sum(word in SET_OPERATORS for word in outer):
        raise ValueError(_SEVERAL_STATEMENTS)
    if first == "WITH" and words[0] != "(" and "SELECT" not in outer:
        raise ValueError("has a WITH that no SELECT follows. Add one that reads its parts.")
    query = join_words(_without_order(words, outer))
    # The text stays as it was written, since its fingerprint is stored. The source reads the rewritten one.
    without_with(query)
    return query


def clean_condition(text: str) -> str:
    words = _statement(text)
    if words and words[0].upper() == "WHERE":
        words = words[1:]
    outer = _outer_words(words)
    if stray := next((word for word in outer if word in _NOT_IN_A_CONDITION), None):
        raise ValueError(f"has {stray}, which is no part of a condition. Remove it, or use `query` instead.")
    words = _without_order(words, outer)
    if not words:
        raise ValueError("is empty. Write a condition, such as \"isinactive = 'F'\", or remove the key.")
    if outer[0] in ("AND", "OR"):
        raise ValueError(f"starts with {outer[0]}. Remove that word.")
    return join_words(words)


def _statement(text: str) -> list[str]:
    words = split_words(text)
    while words and words[-1] == ";":
        words.pop()
    if ";" in words:
        raise ValueError(_SEVERAL_STATEMENTS)
    if any(word[0] in "?:" for word in words):
        raise ValueError("has a placeholder (? or :name), which nothing fills in. Write the value in its place.")
    # Both words are also fair names for a column, which no row count follows.
    for word, following in pairwise(map(str.upper, words)):
        if word == "OFFSET" and (following[0].isdigit() or following == "("):
            raise ValueError("has OFFSET, which NetSuite ignores silently. Remove it; nsexport does the paging.")
        if word == "LIMIT" and (following[0].isdigit() or following in ("(", "ALL")):
            raise ValueError('has LIMIT, which SuiteQL lacks. Remove it, and use mode = "limit" for a sample.')
    return words


def _outer_words(words: list[str]) -> list[str]:
    """Returns the words in upper case, with a blank for each that is inside parentheses or after a dot."""
    outer, depth = [], 0
    for before, word in pairwise(["", *words]):
        depth += (word == "(") - (word == ")")
        if depth < 0:
            raise ValueError("has a ) that closes nothing. Balance the parentheses.")
        outer.append("" if depth or before == "." else word.upper())
    if depth:
        raise ValueError("has a ( that is never closed. Balance the parentheses.")
    return outer


def _without_order(words: list[str], outer: list[str]) -> list[str]:
    pairs = list(pairwise(outer))
    if ("ORDER", "BY") not in pairs:
        return words
    start = pairs.index(("ORDER", "BY"))
    # Under FETCH FIRST or TOP the order decides which rows there are.
    has_top = any(
        word == "TOP" and (following[0].isdigit() or following == "(")
        for word, following in zip(outer, words[1:], strict=False)
    )
    if has_top or any(word == "FETCH" or word in SET_OPERATORS for word in outer[start:]):
        return words
    return words[:start]
