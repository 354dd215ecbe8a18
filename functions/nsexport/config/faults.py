"""What is wrong with a file, worded for the person who wrote it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import ValidationError

from nsexport.config.spelling import suggest

_CREDENTIAL_KEYS = frozenset(
    {"client_id", "certificate_id", "private_key", "consumer_key", "consumer_secret", "token_id", "token_secret"}
)
NOT_A_TABLE = "is not a table. Write it as a [heading] with keys below it, or as { key = value }."
_MESSAGE_OF_ERROR_TYPE = {
    "missing": "is missing. Add it.",
    "string_type": "is not text. Write one value, in quotes.",
    "int_type": "is not a whole number. Write digits only, without quotes.",
    "float_type": "is not a number. Write digits, without quotes.",
    "bool_type": "is not true or false. Write one of those, in lower case and without quotes.",
    "tuple_type": 'is not a list. Write it like ["a", "b"].',
    "dict_type": NOT_A_TABLE,
    "model_type": NOT_A_TABLE,
}


class Fault(NamedTuple):
    path: tuple[str, ...]
    message: str

    def under(self, *path: str) -> "Fault":
        return Fault((*path, *self.path), self.message)

    def __str__(self) -> str:
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else repr(key) for key in self.path)
        return f"{'.'.join(keys)}: {self.message}"


def unknown_key(key: str, known: Iterable[str]) -> Fault:
    if key.lower() == "client_secret":
        return Fault((key,), "does not belong in this file. Put it in the stack's secret NsexportConsoleSecret.")
    if key.lower() in _CREDENTIAL_KEYS:
        return Fault(
            (key,), "credentials do not belong in this file. Put them in NSEXPORT_CREDENTIALS or Secrets Manager."
        )
    return Fault((key,), f"unknown key. {suggest(key, known)}")


def faults_of(error: ValidationError) -> Iterator[Fault]:
    for detail in error.errors():
        path = tuple(part for part in detail["loc"] if isinstance(part, str) and part != "[key]")
        if detail["type"] == "value_error":
            message = str(detail["ctx"]["error"])
        elif detail["type"] == "literal_error":
            value = repr(detail["input"]) if isinstance(detail["input"], str) else "this"
            message = f"{value} is not a known value. Use {detail['ctx']['expected']}."
        else:
            message = _MESSAGE_OF_ERROR_TYPE.get(detail["type"], f"{detail['msg']}. Correct the value.")
        yield Fault(path, message)
