import gc
import json
import os
from datetime import UTC, datetime
from functools import cache

import pytest
import typer.testing

from nsexport.simulator import Simulator
from tests.support.project import Project

# Set before any test makes an AWS client, and inherited by every process that a test starts.
for name in [name for name in os.environ if name.startswith(("AWS_", "NSEXPORT_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_REGION="us-east-1",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)
# The runner would build every command from its annotations again, for each one that a test gives.
typer.testing._get_command = cache(typer.testing._get_command)


def pytest_collection_finish():
    """The CDK, moto and cfn-lint are millions of objects that the garbage collector need not visit again."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of the deployed stack share one worker and start first, so that the rest run while they wait."""
    deployed = {item for item in items if "deployment" in item.fixturenames}
    for item in deployed:
        item.add_marker(pytest.mark.xdist_group("deploy"))
        item.add_marker(pytest.mark.timeout(480))
    items.sort(key=lambda item: (item not in deployed, item.get_closest_marker("xdist_group") is None))


@pytest.fixture
def sim():
    """Empty, with a clock that stands still. Override the fixture for another zone or date format."""
    return Simulator(now=datetime(2026, 3, 2, 10, tzinfo=UTC))


@pytest.fixture
def project(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("NSEXPORT_CREDENTIALS", json.dumps(sim.credentials("tba")))
    monkeypatch.setattr("nsexport.netsuite.client.FIRST_WAIT_SECONDS", 0.001)
    with sim.serve() as base_url:
        yield Project(tmp_path, sim, base_url)
