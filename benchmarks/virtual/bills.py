from collections.abc import Mapping

from benchmarks.virtual.assumptions import DOLLARS


def bill(used: Mapping[str, float], times: float) -> str:
    costs = {
        service: times * sum(used.get(unit, 0) * price for unit, price in prices.items())
        for service, prices in DOLLARS.items()
    }
    dearest_first = sorted(costs.items(), key=lambda cost: -cost[1])
    parts = ", ".join(f"{service} ${cost:.2f}" for service, cost in dearest_first if cost >= 0.005)
    return f"${sum(costs.values()):.2f}: {parts}"
