"""The peak memory of first loads of very large rows, with default settings and no latency."""

from collections.abc import Iterator
from random import Random
from typing import Any

from benchmarks.account import DEFAULT_EXPORT, narrow_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.project import project
from nsexport.simulator import Simulator

_MOST_MEGABYTES = 600
_DESTINATIONS = {"a table": 'to = ["table"]', "JSON Lines": "", "Parquet": 'format = "parquet"'}
_FIELDS = [f"custentity_field{number}" for number in range(600)]
# One character outside the basic plane makes Python hold the whole text at four bytes a character.
_WORDS = ["Rechnungsprüfung", "счёт", "請求書", "payment", "échéance", "overdue", "🧾", *map(str, range(1000, 1010))]


def _long_texts(rows: int) -> Simulator:
    random, simulator = Random(0), Simulator(concurrency=4)
    text = " ".join(random.choices(_WORDS, k=200_000)).encode()

    def customer(number: int) -> dict[str, Any]:
        start, size = random.randrange(len(text) - 300_000), random.randrange(100_000, 300_000)
        return narrow_customer(number) | {"custentity_notes": text[start : start + size].decode(errors="ignore")}

    simulator.data.add_custom_field("customer", "custentity_notes", "Long Text")
    simulator.data.insert_many("customer", map(customer, range(1, rows + 1)))
    return simulator


def _many_columns(rows: int) -> Simulator:
    def customer(number: int) -> dict[str, Any]:
        return narrow_customer(number) | {name: f"value {number * place}" for place, name in enumerate(_FIELDS)}

    simulator = Simulator(concurrency=4)
    for name in _FIELDS:
        simulator.data.add_custom_field("customer", name, "Free-Form Text")
    simulator.data.insert_many("customer", map(customer, range(1, rows + 1)))
    return simulator


def memory(sizes: Sizes) -> Iterator[Figure]:
    # 12,000 rows are the fewest that are read on four slots at once.
    rows = sizes.of(12_000)
    for what, account in (("100 to 300 KB of non-ASCII text", _long_texts), ("600 filled columns", _many_columns)):
        simulator = account(rows)
        for destination, setting in _DESTINATIONS.items():
            with project(simulator, f"{DEFAULT_EXPORT}{setting}\n") as folder:
                load = folder.run("customers", rows)
            measure = f"{rows:,} rows of {what}, into {destination}"
            yield Figure(measure, str(load), f"{_MOST_MEGABYTES} MB", load.megabytes < _MOST_MEGABYTES)
