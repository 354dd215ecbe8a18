from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from nsexport.cli.terminal import tell
from nsexport.config import Config, load_config
from nsexport.model.events import Event
from nsexport.pipeline.account import check_account
from nsexport.pipeline.runtime import Runtime
from nsexport.wiring.assemble import Connection
from nsexport.wiring.local import LocalDeployment, check_was_used

if TYPE_CHECKING:
    from nsexport.wiring.stack import StackDeployment

_D = TypeVar("_D", bound="Deployment")

USE_LOCAL = "To work without AWS, pass --local DIR."


class Deployment(Protocol):
    runtime: Runtime
    connection: Connection
    description: str
    poll_seconds: float
    works_unattended: bool

    def check_can_run(self, *exports: str) -> None:
        """Raises unless the workers have the exports just as this file has them."""

    def sent_events(self, export: str) -> Iterator[Event]:
        """Raises where the bus keeps none."""

    def count_dead_letters(self) -> int: ...

    def take_dead_letters(self, is_wanted: Callable[[str], bool], *, send_again: bool) -> int:
        """Returns how many were wanted."""

    def working_on(self, *exports: str) -> AbstractContextManager[Callable[[], None]]:
        """Keeps the exports' runs going for the length of the block, if what it yields is called now and then."""


def open_deployment(
    config_file: Path, environment: str | None, local: Path | None
) -> AbstractContextManager[Deployment]:
    config = load_config(config_file, environment)
    if local is None:
        return open_stack_deployment(config, USE_LOCAL)
    return open_local_deployment(config, local)


def open_existing_deployment(
    config_file: Path, environment: str | None, local: Path | None
) -> AbstractContextManager[Deployment]:
    """This is for a command that reads what was published. It refuses a folder that nsexport has never used."""
    if local is not None:
        check_was_used(local)
    return open_deployment(config_file, environment, local)


def open_local_deployment(config: Config, folder: Path) -> AbstractContextManager[LocalDeployment]:
    return _entered(closing(LocalDeployment(config, folder)))


def open_stack_deployment(config: Config, without_stack: str = "") -> AbstractContextManager["StackDeployment"]:
    # The AWS SDK is slow to import, and --local needs none of it.
    from nsexport.wiring.stack import open_stack

    return _entered(open_stack(config, without_stack))


def introduce(deployment: Deployment) -> None:
    tell(f"NetSuite account {deployment.runtime.config.netsuite.account}, {deployment.description}", "dim")


@contextmanager
def _entered(opening: AbstractContextManager[_D]) -> Iterator[_D]:
    with opening as deployment:
        introduce(deployment)
        check_account(deployment.runtime, deployment.runtime.config)
        yield deployment
