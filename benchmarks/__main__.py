"""Prints each figure beside its target, as Markdown. Exits 1 if one is missed. See docs/internals/benchmarks.md."""

import argparse
import sys

from benchmarks import exports
from benchmarks.console import console
from benchmarks.figures import HEADING, Sizes
from benchmarks.index import index
from benchmarks.ledger import ledger
from benchmarks.loaders import loaders
from benchmarks.memory import memory
from benchmarks.rivals.compare import rivals
from benchmarks.syncs import sync
from benchmarks.tables import cases as tables
from benchmarks.verify import verify
from benchmarks.virtual import loads, saves, syncs, waiting
from benchmarks.webhooks import webhooks

GROUPS = {
    "wall-clock": {
        "limit": exports.limit,
        "named": exports.named,
        "rivals": rivals,
        "core": exports.core,
        "growth": exports.growth,
        "memory": memory,
        "index": index,
        "parquet": exports.parquet,
        "loaders": loaders,
        "verify": verify,
        "ledger": ledger,
        "sync": sync,
        "webhooks": webhooks,
    },
    "tables": {
        "table-load": tables.first_load,
        "table-merge": tables.merge,
        "table-rivals": tables.rivals,
        "table-history": tables.history,
    },
    "virtual": {
        "fifteen": loads.fifteen,
        "small-delta": loads.small_delta,
        "crowded": loads.crowded,
        "many-exports": waiting.many_exports,
        "repeats": waiting.repeats,
        "console": console,
    },
    "paper": {
        "many-rows": loads.on_paper,
        "many-lines": syncs.many_lines,
        "year-of-syncs": syncs.year_of_syncs,
        "many-webhooks": saves.on_paper,
    },
}
CASES = {name: case for group in GROUPS.values() for name, case in group.items()}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    choices = "; ".join(f"{group} ({', '.join(cases)})" for group, cases in GROUPS.items())
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"a group or a case, by default all: {choices}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; the targets are for 1")
    options = parser.parse_args()
    names = [name for asked in options.cases or GROUPS for name in GROUPS.get(asked, [asked])]
    if unknown := [name for name in names if name not in CASES]:
        parser.error(f"There is no case {unknown[0]!r}. Choose from {choices}.")
    if not options.scale > 0:
        parser.error("--scale must be above 0.")

    print(HEADING)
    all_met = True
    for name in names:
        for figure in CASES[name](Sizes(options.scale)):
            print(figure, flush=True)
            all_met &= figure.met or not figure.target
    return 0 if all_met else 1


sys.exit(main())
