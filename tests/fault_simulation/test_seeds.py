import pytest

from tests.fault_simulation.breaks import BREAKS
from tests.fault_simulation.plot import PARTS, plot_of
from tests.fault_simulation.scenario import Scenario
from tests.fault_simulation.trace import Broken

SEEDS = (3, 6, 37, 42)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_promise_holds_through_a_storm_of_faults(seed):
    """`scripts/simulate --replay SEED` prints the trace."""
    Scenario(seed).play()


def test_these_seeds_play_every_feed_and_feature():
    assert set().union(*map(plot_of, SEEDS)) == set(PARTS)


def test_same_seed_gives_the_same_trace():
    plot = ("customers", "staff", "transform", "oauth2", "reconcile")
    first, second = (Scenario(6, plot, storm_seconds=100).play().trace for _ in range(2))
    assert first.faults
    assert first.lines == second.lines


@pytest.mark.parametrize(
    ("flaw", "promise"),
    [
        ("no-slot-limit", 5),
        ("tick-before-publishing", 1),
        ("forget-versions", 2),
        ("missing-grant", 6),
        ("ok-before-delivery", 7),
        ("keep-revoked-token", 8),
    ],
)
def test_broken_product_is_caught(flaw, promise):
    with BREAKS[flaw].patch(), pytest.raises(Broken) as caught:  # noqa: PT012
        for seed in range(1, 6):
            Scenario(seed, BREAKS[flaw].plot).play()
    assert caught.value.promise == promise


def test_every_break_still_fits_the_product():
    for flaw in BREAKS.values():
        with flaw.patch():
            assert flaw.plot <= set(PARTS)
