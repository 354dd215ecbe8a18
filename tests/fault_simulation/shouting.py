"""A transform that drops some records, and raises on others until a person has fixed it."""

from pathlib import Path


def is_dropped(marker):
    return _number(marker) % 8 in (0, 5)


def is_poison(marker):
    return _number(marker) % 8 == 3


def shout(record):
    marker = record["comments"]
    if is_poison(marker) and not Path(__file__).with_name("fixed").exists():
        raise ValueError(marker)
    return None if is_dropped(marker) else record | {"loud": marker.upper()}


def _number(marker):
    return int(marker.split()[0].partition("-")[2])
