"""Splits a change into tasks that each write a few files. Nothing here has a side effect."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import ceil

from nsexport.destinations.table.pieces import Piece
from nsexport.destinations.table.versions import DataFile
from nsexport.model.stored import Part

# A change to one row rewrites a whole file, and DuckDB takes five times the weight of a file to write it.
ROWS_PER_FILE = 50_000
WEIGHT_PER_FILE = 32 * 2**20
# Each piece is a request to S3, and a task has to end within its invocation.
_PIECES_PER_TASK = 500
# Rows that came in no order are in every task's range, so fewer and larger tasks read them.
_MOST_READS_OF_A_PIECE, _MOST_FILES_PER_TASK = 4, 20


class Task(Part):
    # These are places in the change's pieces, and in the table's files.
    pieces: list[int] = []
    files: list[int] = []
    # In a sorted table it takes the keys whose `order_of` is above `after`, and no higher than `through`.
    after: str | None = None
    through: str | None = None
    # Otherwise its file stays as it is if no row of it changes.
    must_write: bool = True


def fill_of(rows: float, weight: float) -> float:
    """Returns how many full files these rows would make."""
    return max(rows / ROWS_PER_FILE, weight / WEIGHT_PER_FILE)


def appending(pieces: Sequence[Piece], files: Sequence[DataFile], *, rewrites_all: bool) -> list[Task]:
    tasks = [Task(files=[place]) for place in range(len(files))] if rewrites_all else []
    fill = 1.0
    if pieces and files and not rewrites_all and _is_small(files[-1]):
        tasks, fill = [Task(files=[len(files) - 1])], fill_of(files[-1].rows, files[-1].weight)
    for place, piece in enumerate(pieces):
        if fill >= 1 or len(tasks[-1].pieces) >= _PIECES_PER_TASK:
            tasks, fill = [*tasks, Task()], 0
        tasks[-1].pieces.append(place)
        fill += fill_of(piece.rows, piece.weight)
    return tasks


def replacing(pieces: Sequence[Piece], files: Sequence[DataFile], held: Sequence[str]) -> list[Task]:
    """`held` has the sorted orders of the keys whose rows stay."""
    holding = {place for place, file in enumerate(files) if _first_from(held, file.low) <= file.high}
    tasks = _split(Task(pieces=list(range(len(pieces)))), pieces) if pieces or holding else []
    for task in tasks:
        task.files = [place for place in sorted(holding) if _overlaps(task, files[place].low, files[place].high)]
    return tasks


def merging(
    pieces: Sequence[Piece], files: Sequence[DataFile], touched: Mapping[int, Iterable[int]], *, rewrites_all: bool
) -> list[Task]:
    """`touched` has, for a file's place, the pieces with a key that `file_for` sends there."""
    if not files:
        return replacing(pieces, files, [])
    tasks: list[Task] = []
    for group in _neighbours(files):
        places = sorted({piece for file in group for piece in touched.get(file, ())})
        if places or rewrites_all or len(group) > 1:
            after = files[group[0] - 1].high if group[0] else None
            through = files[group[-1]].high if group[-1] < len(files) - 1 else None
            parts = _split(Task(pieces=places, after=after, through=through), pieces)
            for task in parts:
                task.files = [place for place in group if _overlaps(task, files[place].low, files[place].high)]
                task.must_write = rewrites_all or len(group) > 1 or len(parts) > 1
            tasks += parts
    return tasks


def file_for(highs: Sequence[str], order: str) -> int:
    """A key between two files goes to the later one, and a key beyond them all to the last."""
    return min(bisect_left(highs, order), len(highs) - 1)


def _neighbours(files: Sequence[DataFile]) -> Iterator[list[int]]:
    """Small files that lie side by side come as one group."""
    group, fill = list[int](), 0.0
    for place, file in enumerate(files):
        if group and not (_is_small(file) and _is_small(files[group[-1]]) and fill < 1):
            yield group
            group, fill = [], 0
        group.append(place)
        fill += fill_of(file.rows, file.weight)
    yield group


def _split(whole: Task, pieces: Sequence[Piece]) -> list[Task]:
    """Cuts a range where the pieces' marks say that a file's worth of new rows has come."""
    fills: dict[str, float] = defaultdict(float)
    for piece in map(pieces.__getitem__, whole.pieces):
        for mark in piece.marks[1:]:
            fills[mark] += fill_of(piece.rows, piece.weight) / (len(piece.marks) - 1) * _overlaps(whole, mark, mark)
    marks = sorted((mark, fill) for mark, fill in fills.items() if fill)
    for files_each in (1, _MOST_FILES_PER_TASK // 4, _MOST_FILES_PER_TASK):
        cuts = _cuts(marks, files_each)
        tasks = [Task(after=after, through=through) for after, through in pairwise([whole.after, *cuts, whole.through])]
        spans = [
            (bisect_left(cuts, pieces[one].marks[0]), bisect_left(cuts, pieces[one].marks[-1])) for one in whole.pieces
        ]
        if sum(last - first + 1 for first, last in spans) <= _MOST_READS_OF_A_PIECE * len(spans):
            break
    for place, (first, last) in zip(whole.pieces, spans, strict=True):
        for task in tasks[first : last + 1]:
            task.pieces.append(place)
    return tasks


def _cuts(marks: Sequence[tuple[str, float]], files_each: int) -> list[str]:
    total = sum(fill for _, fill in marks)
    share, cuts, filled = total / max(1, ceil(total / files_each - 0.25)), list[str](), 0.0
    for mark, fill in marks[:-1]:
        if (filled := filled + fill) >= share * (len(cuts) + 1):
            cuts.append(mark)
    return cuts


def _is_small(file: DataFile) -> bool:
    return fill_of(file.rows, file.weight) < 0.5


def _overlaps(task: Task, low: str, high: str) -> bool:
    return (task.after is None or high > task.after) and (task.through is None or low <= task.through)


def _first_from(orders: Sequence[str], low: str) -> str:
    place = bisect_left(orders, low)
    return orders[place] if place < len(orders) else "\x7f"
