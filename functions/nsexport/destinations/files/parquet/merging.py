"""Joins a run's pieces, in order, into Parquet files of one schema."""

import io
from collections.abc import Iterator, Sequence

from nsexport.destinations.files.parquet.pieces import Piece
from nsexport.jobs.pacing import paced
from nsexport.model.columns import Column
from nsexport.model.ports import Blobs
from nsexport.model.staged import read_staged
from nsexport.model.stored import Part
from nsexport.pipeline.runtime import Step
from nsexport.pipeline.slices import StagedFile, stage

# arro3 writes a file from rows that are all in memory, and takes up to three times their size.
MEMORY_PER_FILE = 96 * 2**20
# Each piece is a request to S3, and a step has to end within its invocation.
PIECES_PER_STEP = 500
_WIDEST_NULL = 16
_TOPIC = "parquet"


class _Progress(Part):
    pieces_taken: int = 0
    files: list[StagedFile] = []
    # This is the start of a file that needs more pieces than one step takes.
    begun: Piece | None = None


def merge(step: Step, pieces: Sequence[Piece], columns: Sequence[Column]) -> list[StagedFile]:
    progress = _Progress.model_validate(step.recall(_TOPIC) or {})
    for _ in paced(step, _TOPIC, iter(lambda: progress.pieces_taken < len(pieces), False), progress.model_dump):
        _join_some(step, progress, pieces, columns)
    return progress.files


def _join_some(step: Step, progress: _Progress, pieces: Sequence[Piece], columns: Sequence[Column]) -> None:
    from nsexport.destinations.files.parquet.arrow import join_pieces, write_file

    def memory_of(piece: Piece) -> int:
        return piece.bytes_in_memory + piece.rows * (len(columns) - piece.columns) * _WIDEST_NULL

    group = [progress.begun] if progress.begun else []
    memory = sum(map(memory_of, group))
    for piece in pieces[progress.pieces_taken : progress.pieces_taken + PIECES_PER_STEP]:
        group.append(piece)
        progress.pieces_taken += 1
        if (memory := memory + memory_of(piece)) >= MEMORY_PER_FILE:
            break
    ends_file = memory >= MEMORY_PER_FILE or progress.pieces_taken == len(pieces)
    blobs, stem, content = step.runtime.blobs, step.work_key(f"{progress.pieces_taken:06}"), io.BytesIO()
    rows = (write_file if ends_file else join_pieces)(_contents(blobs, group), columns, content)
    if rows != sum(piece.rows for piece in group):
        raise AssertionError("a piece holds the rows that its slice counts")
    staged = stage(blobs, f"{stem}.parquet" if ends_file else f"{stem}.arrows", content, rows)
    progress.begun = None
    if ends_file:
        progress.files.append(staged)
    else:
        progress.begun = Piece(
            key=staged.key, rows=rows, columns=len(columns), bytes_in_memory=memory, sha256=staged.sha256
        )


def _contents(blobs: Blobs, pieces: Sequence[Piece]) -> Iterator[bytes]:
    return (read_staged(blobs, piece.key, piece.sha256) for piece in pieces)
