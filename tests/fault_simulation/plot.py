"""Which feeds and features a seed plays. It depends on the seed alone, so no change to the product moves it."""

import random

FEEDS = (
    "customers",
    "in_parquet",
    "snapshot",
    "new_vendors",
    "search",
    "lines",
    "staff",
    "saves",
    "transform",
    "sync",
)
# Each has the share of the seeds that play it.
FEATURES = {
    "oauth2": 0.4,
    "refused-logins": 0.25,
    "timeouts": 0.25,
    "daylight-saving": 0.3,
    "narrow-role": 0.35,
    "verify": 0.35,
    "backfill": 0.35,
    "reconcile": 0.4,
    "race": 0.25,
    "mass-update": 0.2,
}
PARTS = (*FEEDS, *FEATURES)
_FEEDS_OF_A_SEED = 3


def plot_of(seed):
    chance = random.Random(f"plot {seed}")
    features = [feature for feature, share in FEATURES.items() if chance.random() < share]
    return frozenset((*chance.sample(FEEDS, _FEEDS_OF_A_SEED), *features))
