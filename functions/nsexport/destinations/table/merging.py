"""Does one task: its files' rows, less the keys that changed, and its pieces' rows become new files."""

import hashlib
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path

import duckdb
import orjson

from nsexport.destinations.table import sql
from nsexport.destinations.table.changes import Change
from nsexport.destinations.table.columns import SYNCED_AT
from nsexport.destinations.table.ordering import ORDER_SQL
from nsexport.destinations.table.pieces import Piece
from nsexport.destinations.table.reading import copy_data_file
from nsexport.destinations.table.tasks import ROWS_PER_FILE, WEIGHT_PER_FILE, Task, fill_of
from nsexport.destinations.table.versions import DataFile, Version
from nsexport.model.errors import NotResumableError, TransientError
from nsexport.model.ports import table_prefix
from nsexport.model.staged import read_staged
from nsexport.model.stored import Part
from nsexport.pipeline.rejections import cannot_keep
from nsexport.pipeline.runtime import Step

# DuckDB holds 2,048 rows at a time however wide they are, and spills to the disk beyond this limit.
_SETTINGS = {"memory_limit": "2GB", "threads": "2"}
# By default each database keeps hundreds of megabytes that it has freed, and with --local several share a process.
_SETTINGS |= dict.fromkeys(("allocator_flush_threshold", "allocator_bulk_deallocation_flush_threshold"), "8MB")
_PARQUET = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false"
# A file may grow this far beyond its usual size before it is split.
_FULLEST = 1.5
# With --local all jobs share one process's memory, so they take turns to write files that are full by their weight.
_HEAVY_ROW = WEIGHT_PER_FILE / ROWS_PER_FILE
_WRITING_HEAVY_ROWS = threading.Lock()


class Written(Part):
    file: DataFile
    # These are DuckDB's statistics of each column, by its name.
    statistics: dict[str, dict[str, str]]


@contextmanager
def scratch_database() -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """It is slow to open, so all of a job's tasks share it."""
    with tempfile.TemporaryDirectory() as folder, closing(sql.connect(Path(folder), **_SETTINGS)) as database:
        try:
            yield database, Path(folder)
        # An error's own text may quote a value.
        except duckdb.IOException:
            raise TransientError("DuckDB could not write the table's files. Check the free disk space.") from None
        except duckdb.Error as error:
            remedy = (
                "Its rows are too wide for the memory: leave the longest columns out"
                if isinstance(error, duckdb.OutOfMemoryException)
                else "If a column's type has changed, an earlier value may not fit it: set another in `column_types`"
            )
            raise NotResumableError(
                f"The table could not be merged ({type(error).__name__}), so nothing was published. {remedy}."
            ) from None


def keys_in(step: Step, pieces: Sequence[Piece]) -> Iterator[list[str]]:
    contents = step.runtime.read_each(pieces, lambda one: read_staged(step.runtime.blobs, one.key, one.sha256))
    with scratch_database() as (database, folder):
        for number, (piece, content) in enumerate(zip(pieces, contents, strict=True)):
            (path := folder / str(number)).write_bytes(content)
            query = f"SELECT list({_sources(piece)['_key'][0]}) FROM read_parquet({sql.literal(str(path))})"
            yield database.execute(query).fetchall()[0][0]
            path.unlink()


@dataclass(frozen=True)
class Merge:
    step: Step
    change: Change
    version: Version | None
    schema_id: int
    database: duckdb.DuckDBPyConnection
    scratch: Path

    def do(self, task: Task, number: int) -> list[Written] | None:
        """Returns None if the task's file stays as it is."""
        change = self.change
        pieces = [change.pieces[place] for place in task.pieces]
        files = [self.version.files[place] for place in task.files] if self.version else []
        # Temporary views and tables go with the task's own connection.
        with tempfile.TemporaryDirectory(dir=self.scratch) as name, closing(self.database.cursor()) as database:
            folder = Path(name)
            database.execute(f"CREATE TEMP VIEW changes AS {self._changes(task, pieces, folder)}")
            database.execute(f"CREATE TEMP VIEW earlier AS {self._earlier(task, files, folder)}")
            kept = self._kept(database, files) if change.replaces else "true"
            kept += " AND _key NOT IN (FROM changed)" if change.is_sorted and files else ""
            new = "true" if change.keeps_deletions else "_op <> 'delete'"
            database.execute(
                f"CREATE TEMP TABLE changed AS SELECT _key FROM changes WHERE {bool(files)};"
                f"CREATE TEMP VIEW kept AS FROM earlier WHERE {kept};"
                f"CREATE TEMP VIEW new AS SELECT * EXCLUDE (_op) FROM changes WHERE {new};"
                "CREATE TEMP VIEW merged AS FROM kept UNION ALL FROM new"
            )
            [(staying, added)] = database.execute("SELECT (SELECT count(*) FROM kept), count(*) FROM new").fetchall()
            if not (task.must_write or added or staying < sum(file.rows for file in files)):
                return None
            inputs: list[Piece | DataFile] = [*pieces, *files]
            row_weight = sum(one.weight for one in inputs) / max(1, sum(one.rows for one in inputs))
            written = [
                self._write(database, rows, folder / "written", f"{number}-{part}", row_weight)
                for part, rows in enumerate(self._parts(database, staying + added, row_weight))
            ]
            if sum(one.file.rows for one in written) != staying + added:
                raise AssertionError("a task's files hold the rows that were counted for it")
            return written

    def _changes(self, task: Task, pieces: Sequence[Piece], folder: Path) -> str:
        def fetch(place: int) -> str:
            (path := folder / f"piece-{place}").write_bytes(read_staged(blobs, pieces[place].key, pieces[place].sha256))
            return sql.literal(str(path))

        blobs, selects = self.step.runtime.blobs, [f"SELECT {self._nulls}, '' AS _op WHERE false"]
        paths = list(self.step.runtime.read_each(range(len(pieces)), fetch))
        synced_at = (sql.literal(self.change.synced_at.isoformat()), "text")

        def likeness(place: int) -> tuple[object, str]:
            return list(pieces[place].types.items()), _within(task, pieces[place].marks[0], pieces[place].marks[-1])

        for (_, within), (first, *others) in groupby(range(len(pieces)), likeness):
            sources = _sources(pieces[first]) | {SYNCED_AT: synced_at}
            selects.append(
                f"FROM (SELECT {sql.select_list(self.change.fields, sources)}, {sources['_op'][0]} "
                f"FROM read_parquet([{', '.join(paths[place] for place in (first, *others))}])) WHERE {within}"
            )
        return " UNION ALL ".join(selects)

    def _earlier(self, task: Task, files: Sequence[DataFile], folder: Path) -> str:
        selects = [f"SELECT {self._nulls} WHERE false"]
        for place, file in enumerate(files):
            assert self.version is not None, "only a table has files"
            with (path := folder / f"file-{place}").open("wb+") as copy:
                copy_data_file(self.step.runtime.blobs, self.step.run.export, file, copy)
            sources = sql.sources_in(self.version.schemas[file.schema_id], self.version.fields)
            selects.append(
                f"SELECT {sql.select_list(self.change.fields, sources)} FROM read_parquet({sql.literal(str(path))}) "
                f"WHERE {_within(task, file.low, file.high)}"
            )
        return " UNION ALL ".join(selects)

    def _kept(self, database: duckdb.DuckDBPyConnection, files: Sequence[DataFile]) -> str:
        """Returns the condition on the earlier rows that a full load keeps."""
        if not files:
            return "false"
        held = sql.literal(orjson.dumps(self.change.held).decode())
        database.execute(f"CREATE TEMP TABLE held AS SELECT unnest(from_json({held}, '[\"VARCHAR\"]')) AS _key")
        if not self.step.run.traits.may_repeat_keys and _any(database, "FROM changes SEMI JOIN held USING (_key)"):
            raise cannot_keep(
                self.step, "Other records share their `key`, so their earlier versions cannot be told apart"
            )
        return "_key IN (FROM held)"

    @property
    def _nulls(self) -> str:
        return sql.select_list(self.change.fields, {})

    def _parts(self, database: duckdb.DuckDBPyConnection, rows: int, row_weight: float) -> list[str]:
        """Returns the query of each new file. Only a split needs the rows in order, since a file is one row group."""
        fill = fill_of(rows, rows * row_weight)
        if not (self.change.is_sorted and fill > _FULLEST):
            return ["FROM merged"] if rows else []
        shares = [share / round(fill) for share in range(1, round(fill))]
        database.execute(f'CREATE TEMP TABLE sorted AS SELECT *, {ORDER_SQL} AS "#order" FROM merged ORDER BY "#order"')
        query = f'SELECT quantile_disc("#order", {shares}::DOUBLE[]), max("#order") FROM sorted'
        [(found, last)] = database.execute(query).fetchall()
        # The rows of one key stay in one file.
        ranges = pairwise([None, *sorted(set(found) - {last}), None])
        return [f"""SELECT * EXCLUDE ("#order") FROM sorted WHERE {_between('"#order"', *one)}""" for one in ranges]

    def _write(self, database: duckdb.DuckDBPyConnection, rows: str, copy: Path, name: str, weight: float) -> Written:
        step, target = self.step, sql.literal(str(copy))
        ids = ", ".join(f"{sql.literal(field.name)}: {field.id}" for field in self.change.fields)
        with _WRITING_HEAVY_ROWS if weight > _HEAVY_ROW else nullcontext():
            [(_, count, size, _, statistics, *_)] = database.execute(
                f"COPY ({rows}) TO {target} ({_PARQUET}, FIELD_IDS {{{ids}}}, RETURN_STATS)"
            ).fetchall()
        bounds = f"SELECT min(place), max(place) FROM (SELECT {ORDER_SQL} AS place FROM read_parquet({target}))"
        [(low, high)] = database.execute(bounds).fetchall() if self.change.is_sorted else [("", "")]
        path = f"data/{step.run.id}-{step.token}-{name}.parquet"
        with copy.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
            content.seek(0)
            step.runtime.blobs.put(table_prefix(step.run.export) + path, content)
        copy.unlink()
        facts = {"rows": count, "bytes": size, "weight": round(count * weight), "low": low, "high": high}
        file = DataFile(path=path, sha256=sha256, schema_id=self.schema_id, **facts)
        return Written(file=file, statistics={column.strip('"'): found for column, found in statistics.items()})


def _sources(piece: Piece) -> dict[str, tuple[str, str]]:
    return {label: (f"c{place}", type_) for place, (label, type_) in enumerate(piece.types.items())}


def _within(task: Task, low: str, high: str) -> str:
    """Returns the condition on the rows of a piece or a file, which is none where all of them are the task's."""
    after = None if task.after is None or low > task.after else task.after
    return _between(ORDER_SQL, after, None if task.through is None or high <= task.through else task.through)


def _between(order: str, after: str | None, through: str | None) -> str:
    bounds = ((">", after), ("<=", through))
    return " AND ".join(f"({order}) {sign} {sql.literal(at)}" for sign, at in bounds if at is not None) or "true"


def _any(database: duckdb.DuckDBPyConnection, rows: str) -> bool:
    return bool(database.execute(f"SELECT 1 {rows} LIMIT 1").fetchall())
