"""What the index knows of one key."""

import re
from enum import StrEnum
from typing import NamedTuple

HASH_LENGTH = 12
_DIGITS = re.compile(r"[0-9]+")
_LEADING_INTEGER = re.compile(r'(?:\[")?(-?[0-9]+)')


class KeyState(StrEnum):
    CURRENT = "+"
    # The key was published once, and is no longer part of the current state.
    FORMER = "-"
    # Every version of it so far was dropped or rejected.
    UNPUBLISHED = "?"
    # Its deletion is published.
    DELETED = "x"


class Entry(NamedTuple):
    state: KeyState
    # This is the hash of the version that was last read, and is empty if that version still has to be announced.
    content: str = ""
    timestamp: str = ""
    # That version was dropped or rejected, so any that is published is an older one.
    is_held: bool = False
    # That version was announced as the record's creation.
    is_creation: bool = False

    def encode(self) -> str:
        return f"{self.state}{'!' * self.is_held}{'*' * self.is_creation} {self.content} {self.timestamp}"

    @classmethod
    def decode(cls, text: str) -> "Entry":
        state, content, timestamp = text.split(" ")
        return cls(KeyState(state[0]), content, timestamp, "!" in state, "*" in state)


def index_key(key: str, parent: int | None) -> str:
    """A child row's key starts with its parent, so that one record's rows lie together."""
    return key if parent is None else f"{parent}/{key}"


def is_in_range(key: str, after: int | None, through: int | None) -> bool:
    """Goes by the integer that the key starts with. A key that has none sorts last, as a null does."""
    if not (found := _LEADING_INTEGER.match(key)):
        return through is None
    return (after is None or int(found[1]) > after) and (through is None or int(found[1]) <= through)


def order_of(key: str) -> str:
    """Sorts numbers by value, as sources read them, so that a slice of rows covers one narrow range of keys."""
    return f"{len(key):02}{key}" if key.isdigit() else _DIGITS.sub(lambda run: f"{len(run[0]):02}{run[0]}", key)
