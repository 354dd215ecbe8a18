"""What the tables of the file share. A validator's ValueError reads "cause. Remedy." and quotes input with repr."""

import re
from collections.abc import Collection

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """An editor shows a field's docstring beside its key."""

    model_config = ConfigDict(frozen=True, extra="forbid")


# A section with this gets its validator when it is first used, which spares the webhook handler those that it ignores.
BUILT_ON_FIRST_USE = ConfigDict(defer_build=True)


def between(low: int, high: int) -> AfterValidator:
    def check(number: int) -> int:
        if not low <= number <= high:
            raise ValueError(f"is out of range. Use a whole number from {low} to {high}.")
        return number

    return AfterValidator(check)


def matching(pattern: str, noun: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not {noun}. {remedy}")
        return text

    return AfterValidator(check)


def some_of(known: Collection[str]) -> AfterValidator:
    """The value is a set: its order and repeats mean nothing."""

    def check(names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f"is empty. Name at least one of {', '.join(map(repr, known))}, or remove the key.")
        return tuple(name for name in known if name in names)

    return AfterValidator(check)


def fold_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


ANY_CASE = BeforeValidator(fold_case)
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
