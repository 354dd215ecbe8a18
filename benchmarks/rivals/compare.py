"""Other tools on the same simulator, from a virtualenv of their own."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.account import REQUEST_SECONDS, account_of, wide_customer
from benchmarks.exports import default_load
from benchmarks.figures import Figure, Sizes
from benchmarks.project import Measured, Project, project

_HERE = Path(__file__).parent
_ROOT = _HERE.parents[1]
_PYTHON = _ROOT / ".venv-benchmark" / "bin" / "python"
_QUERY = "SELECT * FROM customer ORDER BY id"
# Each with its script, and how many times as fast nsexport should be.
_RIVALS = {"dlt": ("dlt_source.py", 4), "The `netsuite` loop": ("netsuite_loop.py", 1)}


def install() -> None:
    uv = Path(sys.executable).with_name("uv")
    if not _PYTHON.exists():
        subprocess.check_call([uv, "venv", "--quiet", "--python", sys.executable, _PYTHON.parents[1]])
    options = ["--quiet", "--compile-bytecode", "--require-hashes", "--python", _PYTHON]
    subprocess.check_call([uv, "pip", "sync", *options, _ROOT / "requirements" / "benchmark.txt"])


def _time(script: str, rows: int) -> Measured:
    with project(account_of(rows, wide_customer, concurrency=4, latency=REQUEST_SECONDS), "") as folder:
        return time_rival(folder, script, folder.base_url, _QUERY)


def time_rival(folder: Project, script: str, *arguments: str) -> Measured:
    # dlt would otherwise report its use, and keep an id in the home folder.
    quiet = ["env", "RUNTIME__DLTHUB_TELEMETRY=false", f"DLT_DATA_DIR={folder.folder}", "no_proxy=127.0.0.1"]
    command = [*quiet, f"PYTHONPATH={_ROOT}", str(_PYTHON), str(_HERE / script), *arguments, "--json"]
    return folder.measure(command, "tba")


def rivals(sizes: Sizes) -> Iterator[Figure]:
    install()
    for rows, has_target in ((sizes.of(96_000), True), (sizes.of(400_000), False)):
        ours = default_load(rows, "table")
        yield Figure(f"nsexport, {rows:,} rows into a table", f"{ours.rows:,} delivered; {ours}")
        for name, (script, wanted) in _RIVALS.items():
            theirs = _time(script, rows)
            result, times = f"{theirs.rows:,} delivered; {theirs}", theirs.seconds / ours.seconds
            if theirs.rows == rows:
                result += f"; nsexport is {times:.2f} times as fast"
            else:
                result += "; it reported success"
            target = ("no slower" if wanted == 1 else f"{wanted} times") if has_target else ""
            yield Figure(f"{name}, {rows:,} rows", result, target, times >= wanted)
