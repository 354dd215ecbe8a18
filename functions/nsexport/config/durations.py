import re
from datetime import timedelta

import durationpy
from pydantic import BeforeValidator

from nsexport.config.section import fold_case

# This is narrower than durationpy, which reads "5mm" as months. A capital M could be months too.
_DURATION = re.compile(r"(\d{1,9}(\.\d{1,9})?[smhdwSHDW])+", re.ASCII)
_REMEDY = 'Write a number and a unit (s, m, h, d or w) in quotes, such as "5m", "30d" or "1h30m"'


def duration_between(low: str, high: str, *, or_off: bool = False) -> BeforeValidator:
    def check(value: object) -> timedelta | str:
        if or_off and fold_case(value) == "off":
            return "off"
        or_word = ', or "off"' if or_off else ""
        duration = value if isinstance(value, timedelta) else _parse(value, or_word)
        if duration is None or not durationpy.from_str(low) <= duration <= durationpy.from_str(high):
            raise ValueError(f'is out of range. Use a duration from "{low}" to "{high}"{or_word}.')
        if duration.microseconds:
            raise ValueError("has a fraction of a second. Use whole seconds.")
        return duration

    return BeforeValidator(check)


def _parse(value: object, or_word: str) -> timedelta | None:
    """Returns None when the duration is too long for a timedelta."""
    if not isinstance(value, str):
        raise ValueError(f"needs a unit. {_REMEDY}{or_word}.")
    text = re.sub(r"(?<=\d) +(?=\D)|(?<=\D) +", "", value.strip())
    if not _DURATION.fullmatch(text):
        raise ValueError(f"{value!r} is not a duration with a clear unit. {_REMEDY}{or_word}.")
    try:
        return durationpy.from_str(text.lower())
    except ValueError:
        return None
