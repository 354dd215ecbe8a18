import gc
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def tune() -> None:
    """Tunes nsexport's own processes: the command line, and the Lambdas."""
    # Imports and pages of rows make many objects and no cycles. At Python's default of 700, looking them over is slow.
    gc.set_threshold(100_000)
    # A thread that is to send the next request waits this long, several times, for one that converts rows.
    sys.setswitchinterval(0.0005)


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, which keeps the memory of its largest page from all the others."""
    import ctypes

    if sys.platform == "linux":
        # Not every C library has this function.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
