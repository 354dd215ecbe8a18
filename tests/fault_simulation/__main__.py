"""Plays seeds of the simulation. docs/internals/simulation.md explains it."""

import argparse
import sys
import traceback
from collections import Counter
from contextlib import nullcontext

from tests.fault_simulation.breaks import BREAKS
from tests.fault_simulation.plot import FEEDS, PARTS
from tests.fault_simulation.scenario import STORM_SECONDS, Scenario
from tests.fault_simulation.trace import Broken


def main():
    parser = argparse.ArgumentParser(prog="scripts/simulate", description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=_positive, default=20, help="how many to play (default 20)")
    parser.add_argument("--first", type=int, default=1, help="the first seed (default 1)")
    parser.add_argument("--replay", type=int, metavar="SEED", help="play one seed, and print its trace")
    parser.add_argument("--storm", type=_positive, default=STORM_SECONDS, metavar="SECONDS", help="of virtual faults")
    parser.add_argument("--break", dest="flaw", choices=BREAKS, help="break the product in memory; stop when caught")
    parser.add_argument(
        "--plot", type=_parts, metavar="PART,...", help=f"in place of each seed's own; of {', '.join(PARTS)}"
    )
    options = parser.parse_args()
    plot = options.plot or (options.flaw and BREAKS[options.flaw].plot)
    is_replay = options.replay is not None
    seeds = [options.replay] if is_replay else range(options.first, options.first + options.seeds)
    failed, faults = [], Counter()
    with BREAKS[options.flaw].patch() if options.flaw else nullcontext():
        for seed in seeds:
            scenario = Scenario(seed, plot, options.storm)
            if not _passes(seed, scenario, is_replay):
                failed.append(seed)
            faults += scenario.trace.faults
            if failed and options.flaw:
                break
    print("Injected:", ", ".join(f"{kind} {count:,}" for kind, count in sorted(faults.items())))
    if failed and not is_replay:
        print(f"Failed: {failed}. For a trace, add --replay {failed[0]}.")
    return 1 if failed else 0


def _passes(seed, scenario, is_replay):
    failure = None
    try:
        scenario.play()
    except Broken as broken:
        failure = f"broke {broken}"
    except Exception:
        failure = f"crashed\n{traceback.format_exc()}"
    trace = scenario.trace
    if is_replay:
        print("\n".join(trace.lines))
    outcome = failure or f"passed, {len(trace.lines):,} steps, {trace.faults.total()} faults"
    print(f"seed {seed} ({','.join(sorted(scenario.plot))}): {outcome}", flush=True)
    return failure is None


def _parts(text):
    parts = frozenset(text.split(","))
    if unknown := parts.difference(PARTS):
        raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not among {', '.join(PARTS)}")
    if parts.isdisjoint((*FEEDS, "race")):
        raise argparse.ArgumentTypeError(f"name at least one of {', '.join(FEEDS)}")
    return parts


def _positive(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
