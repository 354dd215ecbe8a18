"""A loader that makes up its rows."""

from collections.abc import Iterator

from benchmarks.figures import Figure, Sizes
from benchmarks.project import project
from nsexport.simulator import Simulator

_EXPORT = '[exports.rows]\nloader = "rows.py:load"\npartitioner = "rows.py:partition"\n'
_LOADER = """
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


def loaders(sizes: Sizes) -> Iterator[Figure]:
    for partitions, each in ((sizes.of(500), 200), (sizes.of(5000), 200), (1, sizes.of(1_000_000))):
        with project(Simulator(), f"{_EXPORT}options = {{partitions={partitions}, rows_each={each}}}\n") as folder:
            (folder.folder / "rows.py").write_text(_LOADER)
            load = folder.run("rows", partitions * each)
        yield Figure(f"A loader, {partitions:,} x {each:,} rows", str(load))
