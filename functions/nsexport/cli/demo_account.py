"""What the parts of the demo share: a deployment against a simulated account, and that account's webhook."""

import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from nsexport.config import parse_config
from nsexport.model.rows import timestamp_text
from nsexport.wiring.local import LocalDeployment

if TYPE_CHECKING:
    from nsexport.simulator import Simulator


@contextmanager
def deployed(simulator: "Simulator", toml: str, login: str) -> Iterator[LocalDeployment]:
    """`toml` is a configuration file without its [netsuite]. The state lies in a temporary folder."""
    secret = orjson.dumps(simulator.credentials(login)).decode()
    with simulator.serve() as base_url, tempfile.TemporaryDirectory() as folder:
        config = parse_config({"netsuite": {"account": simulator.account, "base_url": base_url}, **tomllib.loads(toml)})
        with closing(LocalDeployment(config, Path(folder), lambda: secret)) as deployment:
            yield deployment


def approval_of(order: Mapping[str, object], account: str, at: datetime) -> dict[str, object]:
    """Returns the body that the script in NetSuite posts when a person approves the order."""
    return {
        "account": account,
        "record_type": "salesorder",
        "record_id": str(order["id"]),
        "type": "approve",
        "context": "userinterface",
        "changed_at": timestamp_text(at),
        "data": {"tranid": order["tranid"]},
    }
