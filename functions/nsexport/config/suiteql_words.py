"""SuiteQL as a list of words, and back. A literal is one word, with its quotes, exactly as it was written."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlglot import Tokenizer

SET_OPERATORS = frozenset({"UNION", "INTERSECT", "MINUS", "EXCEPT"})
_CURLY_QUOTES = frozenset("\u2018\u2019\u201c\u201d\u201e")
_LITERAL = re.compile(r"""[A-Za-z]{0,2}['"]""")
_OPERATORS = frozenset({"(", ",", "=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "*", "/", "||"})
# After these, a parenthesis is no function call and a sign is no subtraction.
_KEYWORDS = frozenset(
    {"SELECT", "DISTINCT", "FROM", "JOIN", "ON", "WHERE", "AND", "OR", "NOT", "IN", "EXISTS", "BETWEEN", "LIKE", "AS"}
    | {"CASE", "WHEN", "THEN", "ELSE", "BY", "HAVING", "UNION", "ALL", "ANY", "INTERSECT", "MINUS", "OVER", "USING"}
)


def split_words(text: str) -> list[str]:
    from sqlglot.errors import TokenError

    try:
        tokens = _tokenizer_class()(dialect="oracle").tokenize(text)
    except TokenError as error:
        if _CURLY_QUOTES.intersection(text):
            raise ValueError(
                "has a quote or comment that is never closed, and curly quotes. Retype the quotes as straight ones (')."
            ) from error
        raise ValueError(
            "has a quote or comment that is never closed. Close it; a quote inside text is written twice ('')."
        ) from error
    words = [text[token.start : token.end + 1] for token in tokens if token.token_type.name != "HINT"]
    for word in words:
        if not _LITERAL.match(word):
            _check_characters(word)
    return words


@cache
def _tokenizer_class() -> "type[Tokenizer]":
    # Only the tokenizer is used: SuiteQL that NetSuite runs is not always SQL that sqlglot can parse.
    from sqlglot.dialects.oracle import Oracle

    class WordTokenizer(Oracle.Tokenizer):
        # Otherwise a column named like a command (show, call) swallows the rest, and ORDER BY is one token.
        COMMANDS = set()
        KEYWORDS = {word: kind for word, kind in Oracle.Tokenizer.KEYWORDS.items() if " " not in word and word != "(+)"}

    return WordTokenizer


def join_words(words: list[str]) -> str:
    """The spacing follows from the words alone, so that reformatting a query does not change its fingerprint."""
    padded = ["(", "(", *words, ")"]
    neighbours = zip(padded, padded[1:], words, padded[3:], strict=False)
    return "".join(
        word if _touches(earlier, before, word, after) else f" {word}" for earlier, before, word, after in neighbours
    )


def _touches(earlier: str, before: str, word: str, after: str) -> bool:
    if before == "(" or word in (")", ",") or (before == "." and word != "."):
        return True
    if before in ("-", "+") and _awaits_operand(earlier):
        # Two minus signs that touch would start a comment.
        return word[0] not in "-+"
    if word == ".":
        return not after[0].isdigit()
    if word == "(":
        return not _awaits_operand(before) and before[0].isalpha()
    return (before, word) == ("^", "=")


def _awaits_operand(word: str) -> bool:
    return word in _OPERATORS or word.upper() in _KEYWORDS


def _check_characters(source: str) -> None:
    for character in source:
        if character in _CURLY_QUOTES:
            raise ValueError(f"has the curly quote {character!r}. Retype it as a straight one (').")
        if not character.isprintable():
            raise ValueError(f"has the invisible character {character!r}. Delete it, or retype that line.")
