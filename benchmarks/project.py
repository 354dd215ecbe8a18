"""A folder with an nsexport.toml, in which commands are timed as processes of their own."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nsexport.simulator import Simulator

_MEASURE = Path(__file__).with_name("measure.py")


@dataclass(frozen=True)
class Measured:
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    requests: int
    # What it printed, if that is one JSON object, and otherwise the number of lines as `rows`.
    report: dict[str, Any]

    @property
    def rows(self) -> int:
        return self.report["rows"]

    def __str__(self) -> str:
        requests = f"{self.requests:,} requests, " if self.requests else ""
        return f"{self.seconds:.1f} s, {requests}{self.cpu_seconds:.1f} s of processor, {self.megabytes:.0f} MB"


@dataclass(frozen=True)
class Project:
    simulator: Simulator
    base_url: str
    folder: Path

    def nsexport(self, *arguments: str, statuses: Collection[int] = (0,)) -> Measured:
        return self.measure([sys.executable, "-m", "nsexport", *arguments, "--local", "out"], "oauth2", statuses)

    def run(self, name: str, rows: int) -> Measured:
        """It must publish `rows`."""
        if (measured := self.nsexport("run", name, "--json")).rows != rows:
            raise SystemExit(f"{name} published {measured.rows:,} of {rows:,} rows.")
        return measured

    def measure(self, command: list[str], login: str, statuses: Collection[int] = (0,)) -> Measured:
        self.simulator.traffic.reset()
        output = self.folder / "stdout"
        variables = os.environ | {"NSEXPORT_CREDENTIALS": json.dumps(self.simulator.credentials(login))}
        done = subprocess.run(
            [sys.executable, _MEASURE, output, *command], cwd=self.folder, env=variables, capture_output=True, text=True
        )
        if done.returncode or (usage := json.loads(done.stdout))["status"] not in statuses:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        with output.open("rb") as printed:
            report = json.load(printed) if "--json" in command else {"rows": sum(1 for _ in printed)}
        return Measured(**usage, requests=len(self.simulator.traffic.requests), report=report)


@contextmanager
def project(simulator: Simulator, tables: str) -> Iterator[Project]:
    with simulator.serve() as base_url, tempfile.TemporaryDirectory() as folder:
        netsuite = f'[netsuite]\naccount = "{simulator.account}"\nconcurrency = 4\nbase_url = "{base_url}"\n'
        Path(folder, "nsexport.toml").write_text(netsuite + tables)
        yield Project(simulator, base_url, Path(folder))
