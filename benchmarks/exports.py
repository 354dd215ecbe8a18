"""First loads by `nsexport run --local`, at concurrency 4. `first_load` names 20 columns, and `default_load` none."""

from collections.abc import Iterator
from functools import cache

from benchmarks.account import DEFAULT_EXPORT, REQUEST_SECONDS, account_of, export_of, limit_at, wide_customer
from benchmarks.figures import Figure, Sizes
from benchmarks.project import Measured, project


@cache
def first_load(rows: int, latency: float, file_format: str = "jsonl") -> Measured:
    simulator = account_of(rows, wide_customer, concurrency=4, latency=latency)
    with project(simulator, f'{export_of(wide_customer)}format = "{file_format}"\n') as folder:
        return folder.run("customers", rows)


def _share(load: Measured) -> float:
    return load.rows / load.seconds / limit_at(4)


@cache
def default_load(rows: int, to: str) -> Measured:
    simulator = account_of(rows, wide_customer, concurrency=4, latency=REQUEST_SECONDS)
    with project(simulator, f'{DEFAULT_EXPORT}to = ["{to}"]\n') as folder:
        return folder.run("customers", rows)


def limit(sizes: Sizes) -> Iterator[Figure]:
    load = default_load(sizes.of(400_000), "table")
    met = _share(load) >= 0.9 and load.requests <= 420
    result = f"{_share(load):.1%} of the limit; {load}"
    yield Figure(f"{load.rows:,} rows with no `columns`, into a table", result, "90%, in 420 requests", met)


def named(sizes: Sizes) -> Iterator[Figure]:
    load = first_load(sizes.of(400_000), REQUEST_SECONDS)
    yield Figure(f"{load.rows:,} rows of 20 named columns, as JSON Lines", f"{_share(load):.1%} of the limit; {load}")


def parquet(sizes: Sizes) -> Iterator[Figure]:
    load = first_load(sizes.of(400_000), REQUEST_SECONDS, "parquet")
    yield Figure(f"{load.rows:,} rows as Parquet", f"{_share(load):.1%} of the limit; {load}")


def core(sizes: Sizes) -> Iterator[Figure]:
    load = first_load(sizes.of(400_000), 0)
    rate = load.rows / load.cpu_seconds
    yield Figure(
        f"{load.rows:,} rows, no latency", f"{rate:,.0f} rows a second a core; {load}", "40,000", rate >= 40_000
    )


def growth(sizes: Sizes) -> Iterator[Figure]:
    small, large = first_load(sizes.of(400_000), 0), first_load(sizes.of(4_000_000), 0)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    yield Figure(
        f"{large.rows:,} rows against {small.rows:,}, no latency",
        f"{time:.1f} times the time, {memory:.2f} times the memory; {large}",
        "11 and 1.2 times",
        time <= 11 and memory <= 1.2,
    )
