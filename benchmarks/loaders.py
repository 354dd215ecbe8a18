"""Times `nsexport run`, as its own process, on a loader that makes up its rows."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

# Partitions, and rows in all.
SIZES = [(500, 100_000), (5000, 1_000_000), (1, 1_000_000)]
LOADER = """
def partition(ctx):
    for number in range(ctx.data_source.options["partitions"]):
        ctx.parallel_job_loader.add(number)

def load(ctx):
    table, rows = ctx.import_set_table, ctx.data_source.options["rows_each"]
    table.add_column("id", type="integer")
    table.add_column("name", 40)
    table.add_column("amount", type="decimal")
    for id in range(ctx.partition_info * rows, (ctx.partition_info + 1) * rows):
        table.insert({"id": id, "name": f"Company {id} Ltd", "amount": f"{id % 9973}.50"})
"""


def time_loader(partitions: int, rows: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.py").write_text(LOADER)
        Path(folder, "nsexport.toml").write_text(
            '[netsuite]\naccount = "1234567"\n[exports.rows]\nloader = "rows.py:load"\n'
            'partitioner = "rows.py:partition"\n'
            f"options = {{partitions={partitions}, rows_each={rows // partitions}}}\n"
        )
        command = [sys.executable, "-m", "nsexport", "run", "rows", "--local", "out", "--json"]
        measure = Path(__file__).resolve().with_name("measure.py")
        return json.loads(subprocess.check_output([sys.executable, measure, *command], cwd=folder))


def main() -> None:
    for partitions, rows in SIZES:
        result = time_loader(partitions, rows)
        print(
            f"{partitions:>5,} partitions  {result['rows']:>9,} of {rows:,} rows  "
            f"{result['seconds']:.1f} s  {result['cpu_seconds']:.1f} s of processor  {result['peak_megabytes']:.0f} MB"
        )


if __name__ == "__main__":
    main()
