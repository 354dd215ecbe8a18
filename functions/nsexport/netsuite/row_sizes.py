"""NetSuite limits a page by its rows alone, and a row can hold megabytes. So pages are sized by earlier replies."""

import re

# As Python objects, a page takes up to eight times its bytes, and each worker holds two pages.
MOST_PAGE_BYTES = 7 * 2**20
_USUAL_PAGE_BYTES = 5 * 2**20
_MOST_SHAPES = 1000
_COUNT = re.compile(rb'"count"\s*:\s*([1-9][0-9]{0,3})\s*,')


class RowSizes:
    """Threads share one. Only speed depends on it, since a reply that is too large is never kept."""

    def __init__(self) -> None:
        self._bytes: dict[int, float] = {}

    def note(self, shape: str, size: int, rows: int) -> None:
        if len(self._bytes) >= _MOST_SHAPES:
            self._bytes.clear()
        if rows:
            self._bytes[hash(shape)] = size / rows

    def rows_that_fit(self, shape: str, parts: int) -> int | None:
        size = self._bytes.get(hash(shape))
        return max(1, int(_USUAL_PAGE_BYTES / parts / size)) if size else None


def rows_in(start: bytes, asked_for: int) -> int:
    """A reply usually tells its number of rows before it lists them."""
    return min(int(found[1]), asked_for) if (found := _COUNT.search(start)) else asked_for
